# .github/workflows/pi-schedule.yml
# Set the variable PI_INSTALL to a command that installs pi, and the secret for your model's key.
# Each agent needs `push: true`, since the checkout does not outlast the job.
name: pi schedule
on:
  schedule:
    - cron: {cron}
  workflow_dispatch:
concurrency: pi-schedule
permissions:
  contents: write
jobs:
  run:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          # Or the model could read the token.
          persist-credentials: false
          ref: ${{ github.ref }}
      - name: Install pi
        env:
          PI_INSTALL: ${{ vars.PI_INSTALL }}
        run: |
          bash -c "${PI_INSTALL:?set the variable PI_INSTALL}"
          mkdir -p ~/.pi/agent
          jq -n '{
            credentials: {token: {env: "GITHUB_TOKEN"}},
            repos: {(env.GITHUB_REPOSITORY): {path: env.GITHUB_WORKSPACE, push: true, push_credential: "token"}}
          }' > ~/.pi/agent/unattended.json
      - name: Restore the record of finished slots
        uses: actions/cache/restore@v4
        with:
          path: ~/.pi/agent/runs
          key: pi-runs-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: pi-runs-
      - run: pi schedule run
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GITHUB_TOKEN: ${{ github.token }}
      - name: Save the record of finished slots
        if: always()
        uses: actions/cache/save@v4
        with:
          path: ~/.pi/agent/runs
          key: pi-runs-${{ github.run_id }}-${{ github.run_attempt }}
