on: [push]
jobs:
  test:
    name: ${{ matrix.os }}
