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
    - uses: pulumi/actions@v7
    - if: inputs.role != ''
      uses: aws-actions/configure-aws-credentials@v6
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
