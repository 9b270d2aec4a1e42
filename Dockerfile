# With BINARY=prebuilt, the image takes what the folder prebuilt/ holds, and compiles nothing.
ARG BINARY=compiled

FROM rust:1.95-alpine AS build
RUN apk add --no-cache ca-certificates musl-dev
WORKDIR /build
COPY . .
RUN cargo build --release --locked

# On musl the binary is static, so it needs only the roots that sign a Prometheus's certificate.
FROM scratch AS compiled
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /build/target/release/scaleguard /

# Docker's legacy builder runs this stage whether or not it is used, so the folder is part of every checkout.
FROM scratch AS prebuilt
COPY prebuilt/ /

FROM ${BINARY} AS binary

# For CI jobs, which need a shell: --target lint.
FROM alpine:3.22 AS lint
RUN apk add --no-cache git helm kustomize
COPY --from=binary /scaleguard /usr/local/bin/
COPY LICENSE /usr/share/licenses/scaleguard/
USER 65532:65532
ENV HOME=/tmp
WORKDIR /repository
CMD ["scaleguard", "lint", "."]

FROM binary AS webhook
COPY LICENSE /
USER 65532:65532
EXPOSE 8443 8080
ENTRYPOINT ["/scaleguard"]
