name: Set up Pulumi
description: Installs Node, the packages and Pulumi, and signs in with the credentials of the job's environment.
inputs:
  role:
    description: The AWS role to assume through OIDC, for the state, the secrets' key and EKS.
    required: true
  region:
    description: The AWS region of the state.
    required: true
  seconds:
    description: How long the role's credentials last.
    default: "3600"
  kubeconfig:
    description: The text of a kubeconfig, for a cluster that exists.
    default: ""
runs:
  using: composite
  steps:
    # Before there is any credential to find.
    - uses: ./.github/actions/install
    - uses: pulumi/actions@8e5e406f4007fca908480587cb9893c07090f58d # v7.0.0
      with:
        pulumi-version: 3.277.0
    - if: inputs.role != ''
      uses: aws-actions/configure-aws-credentials@e6de054238d6b7531b4efff3b6587d9aade6a06c # v6.2.3
      with:
        role-to-assume: ${{ inputs.role }}
        aws-region: ${{ inputs.region }}
        role-duration-seconds: ${{ inputs.seconds }}
    - if: inputs.kubeconfig != ''
      shell: bash
      env:
        TEXT: ${{ inputs.kubeconfig }}
      run: |
        umask 077
        printf '%s\n' "$TEXT" > "$RUNNER_TEMP/kubeconfig"
        echo "KUBECONFIG=$RUNNER_TEMP/kubeconfig" >> "$GITHUB_ENV"
