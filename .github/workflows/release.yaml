# A tag such as v0.2.0 publishes binaries and the chart as a release. If the repository variables REGISTRY (a host) and
# REGISTRY_NAMESPACE (a lower-case path) are set, the two images and the chart also go to that registry.
name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
defaults:
  run:
    shell: bash
env:
  RUSTUP_TOOLCHAIN: "1.95"
  PREFIX: ${{ vars.REGISTRY }}/${{ vars.REGISTRY_NAMESPACE }}

jobs:
  version:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - name: Check that the tag, the crate and the chart agree
        run: |
          version="${GITHUB_REF_NAME#v}"
          grep -Fx "version = \"$version\"" Cargo.toml
          grep -Fx "version: $version" manifests/chart/Chart.yaml
          grep -Fx "appVersion: $version" manifests/chart/Chart.yaml

  binaries:
    needs: version
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, target: x86_64-unknown-linux-musl}
          - {runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl}
          - {runner: macos-15, target: aarch64-apple-darwin}
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes musl-tools
          echo "CC_${TARGET//-/_}=musl-gcc" >> "$GITHUB_ENV"
      - run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component llvm-tools --target "$TARGET"
          scripts/build-release.sh "$TARGET"
          tar -czf "scaleguard-$GITHUB_REF_NAME-$TARGET.tar.gz" LICENSE -C "target/$TARGET/release" scaleguard
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: scaleguard-*.tar.gz

  image:
    needs: binaries
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, arch: amd64, target: x86_64-unknown-linux-musl}
          - {runner: ubuntu-24.04-arm, arch: arm64, target: aarch64-unknown-linux-musl}
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    env:
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: ${{ matrix.target }}
      - run: |
          tar -xzf scaleguard-*.tar.gz -C prebuilt scaleguard
          install -D -m 644 /etc/ssl/certs/ca-certificates.crt prebuilt/etc/ssl/certs/ca-certificates.crt
          docker build --build-arg BINARY=prebuilt --tag scaleguard .
          docker run --rm scaleguard --version
          docker build --build-arg BINARY=prebuilt --target lint --tag scaleguard-lint .
          docker run --rm --volume "$PWD:/repository:ro" scaleguard-lint scaleguard lint manifests manifests/chart
      - if: vars.REGISTRY != ''
        uses: docker/login-action@v3
        with:
          registry: ${{ vars.REGISTRY }}
          username: ${{ vars.REGISTRY_USERNAME || github.actor }}
          password: ${{ secrets.REGISTRY_PASSWORD || github.token }}
      - if: vars.REGISTRY != ''
        run: |
          for name in scaleguard scaleguard-lint; do
            docker tag "$name" "$PREFIX/$name:${GITHUB_REF_NAME#v}-$ARCH"
            docker push "$PREFIX/$name:${GITHUB_REF_NAME#v}-$ARCH"
          done

  publish:
    needs: [binaries, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - if: vars.REGISTRY != ''
        uses: docker/login-action@v3
        with:
          registry: ${{ vars.REGISTRY }}
          username: ${{ vars.REGISTRY_USERNAME || github.actor }}
          password: ${{ secrets.REGISTRY_PASSWORD || github.token }}
      - name: Join the images and point the chart at them
        if: vars.REGISTRY != ''
        run: |
          for name in scaleguard scaleguard-lint; do
            image="$PREFIX/$name:${GITHUB_REF_NAME#v}"
            docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
          done
          sed -i "s|^  repository: .*|  repository: $PREFIX/scaleguard|" manifests/chart/values.yaml
      - run: helm package manifests/chart --destination dist
      - if: vars.REGISTRY != ''
        run: helm push dist/scaleguard-*.tgz "oci://$PREFIX/charts"
      - env:
          GH_TOKEN: ${{ github.token }}
        working-directory: dist
        run: |
          cp ../scripts/install.sh .
          sha256sum scaleguard-* install.sh > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*
