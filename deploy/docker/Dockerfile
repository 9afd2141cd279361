# From the repository's root: docker build -f deploy/docker/Dockerfile --target server -t heapfleet .
FROM debian:12-slim AS build
WORKDIR /source
COPY scripts/install-deps scripts/
RUN scripts/install-deps
COPY . .
# With HEAPFLEET_WERROR, a dashboard that cannot be built is an error too.
RUN cmake -S . -B build -G Ninja -DHEAPFLEET_WERROR=ON && cmake --build build && \
    cpack --config build/CPackConfig.cmake -G DEB -B /packages

FROM debian:12-slim AS base
COPY --from=build /packages/heapfleet-agent_*.deb /tmp/
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates /tmp/*.deb && \
    rm -rf /tmp/*.deb /var/lib/apt/lists/*

# The uplink as a sidecar, and the library to copy from.
FROM base AS agent
USER 65532:65532
ENTRYPOINT ["heapfleet-uplink"]

FROM base AS server
COPY --from=build /packages/heapfleet-server_*.deb /tmp/
RUN apt-get update && apt-get install -y --no-install-recommends /tmp/*.deb && \
    rm -rf /tmp/*.deb /var/lib/apt/lists/* && \
    install -d -o 65532 -g 65532 -m 700 /var/lib/heapfleet
USER 65532:65532
VOLUME /var/lib/heapfleet
EXPOSE 7470
ENTRYPOINT ["heapfleet"]
# It refuses this address until it is also given token files, or --allow-remote.
CMD ["serve", "--data=/var/lib/heapfleet", "--listen=0.0.0.0:7470"]
