version: "3"

env:
  CGO_ENABLED: "0"

tasks:
  build:
    desc: Build ./hookwell
    cmd: go build -trimpath -o hookwell ./cmd/hookwell

  test:
    desc: Run the tests
    cmd: go test ./...

  ci:
    desc: Install the tools, then run every check
    cmd: bash .ci/run

  bench:
    desc: Measure Hookwell beside its peers (needs wrk, webhook, npm and Rust)
    cmd: go run ./cmd/bench compare {{.CLI_ARGS}}

  bench:scale:
    desc: Measure start-up, memory and latency at scale
    cmd: go run ./cmd/bench scale {{.CLI_ARGS}}

  bench:go:
    desc: Run the Go benchmarks
    cmd: go test -p 1 -run '^$' -bench . ./...

  soak:
    desc: Run ten minutes of load with kills and a disk that fills
    cmd: go run ./cmd/soak {{.CLI_ARGS}}

  release:
    desc: Build the release archives into dist/
    cmd: go run ./cmd/release {{.CLI_ARGS}}
