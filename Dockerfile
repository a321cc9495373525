FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ENV GOTOOLCHAIN=auto
WORKDIR /source
COPY . .
ARG TARGETOS TARGETARCH
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    make dist PLATFORMS=$TARGETOS/$TARGETARCH && \
    mkdir /release /state && \
    tar -xzf dist/*.tar.gz -C /release --strip-components=1 && \
    install -D -m 644 deploy/docker/worker.properties /settings/rowtide/worker.properties

# The base has certificate authorities and an unprivileged user, and no shell.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /release/rowtide /usr/local/bin/
COPY --from=build /release/LICENSE /release/THIRD-PARTY-NOTICES.txt /usr/share/doc/rowtide/
COPY --from=build /settings/ /etc/
COPY --from=build --chown=65532:65532 /state /var/lib/rowtide

ENV XDG_STATE_HOME=/var/lib ROWTIDE_BOOTSTRAP_SERVERS=""
USER 65532:65532
WORKDIR /var/lib/rowtide
VOLUME /var/lib/rowtide
EXPOSE 8083
HEALTHCHECK --interval=10s --timeout=5s --start-period=1m CMD ["rowtide", "health"]
ENTRYPOINT ["rowtide"]
CMD ["serve", "/etc/rowtide/worker.properties"]
