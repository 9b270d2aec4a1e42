FROM rust:1.95-alpine AS build
RUN apk add --no-cache ca-certificates musl-dev
WORKDIR /build
COPY . .
RUN cargo build --release --locked

# On musl the binary is static, so it needs only the roots that sign a Prometheus's certificate.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /build/target/release/scaleguard /build/LICENSE /
USER 65532:65532
EXPOSE 8443 8080
ENTRYPOINT ["/scaleguard"]
