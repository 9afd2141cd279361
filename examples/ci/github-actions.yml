# Fails a pull request that allocates more than its base. It needs no server.
#
# Copy this to .github/workflows/ and heapfleet.budget to the repository's root, put your own commands in BUILD and
# WORKLOAD, and set the repository variable HEAPFLEET_REPOSITORY to the OWNER/NAME from which you take heapfleet.
name: Heap
on: pull_request
permissions:
  contents: read

jobs:
  heap:
    runs-on: ubuntu-24.04
    defaults:
      run:
        shell: bash
    env:
      BUILD: make CFLAGS='-O2 -g'
      WORKLOAD: ./workload # It must do the same work on every run.
    steps:
      - name: Check out the pull request, merged
        uses: actions/checkout@v4
        with:
          path: head
      - name: Check out its base
        uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
      - name: Check out heapfleet
        uses: actions/checkout@v4
        with:
          repository: ${{ vars.HEAPFLEET_REPOSITORY }}
          path: heapfleet

      - name: Build heapfleet
        working-directory: heapfleet
        run: |
          scripts/install-deps
          cmake -S . -B build -G Ninja
          cmake --build build
          echo "$PWD/build/bin" >>"$GITHUB_PATH"

      - name: Record every allocation of both
        run: |
          for side in base head; do
            cd "$GITHUB_WORKSPACE/$side"
            bash -c "$BUILD"
            # shellcheck disable=SC2086 # WORKLOAD is a command and its arguments.
            heapfleet run --exact --data "$RUNNER_TEMP/heap" --service app --version "$side" -- $WORKLOAD
          done

      - name: Compare
        run: |
          heapfleet compare 'app{version="base"}' 'app{version="head"}' --data "$RUNNER_TEMP/heap" \
            --budget head/heapfleet.budget --save-markdown "$GITHUB_STEP_SUMMARY" --save-junit heap.xml

      - name: Keep the JUnit report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: heap
          path: heap.xml
