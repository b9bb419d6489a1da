# A stand-in for Toxiproxy's image: the same entry point, arguments and port.
# For anything else: docker run --entrypoint tipover IMAGE run slow-ai
FROM rust:1.100-bookworm AS build
COPY . /source
RUN cargo install --locked --path /source --root /built

FROM debian:bookworm-slim
COPY --from=build /built/bin/tipover /usr/local/bin/tipover
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
RUN ln -s /usr/local/bin/tipover /toxiproxy && ln -s /usr/local/bin/tipover /toxiproxy-cli
EXPOSE 8474
ENTRYPOINT ["/toxiproxy"]
CMD ["-host=0.0.0.0"]
