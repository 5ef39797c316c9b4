name: Install Tandem
description: Installs Node and the project's packages, and puts the tandem command on PATH.
runs:
  using: composite
  steps:
    - uses: actions/setup-node@249970729cb0ef3589644e2896645e5dc5ba9c38 # v6.5.0
      with:
        node-version: 24
    - shell: bash
      run: |
        npm ci --ignore-scripts
        # Tandem is a dependency of the project, or the project itself.
        manifest=$(node --print 'require.resolve("pulumi-tandem/package.json")')
        mkdir "$RUNNER_TEMP/bin"
        ln -s "${manifest%/*}/cli/tandem.js" "$RUNNER_TEMP/bin/tandem"
        echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
        # From a git URL, it is built by its install script.
        if [[ ! -d ${manifest%/*}/dist && ! -f ${manifest%/*}/index.ts ]]; then npm ci; fi
