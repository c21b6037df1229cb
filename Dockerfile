# BASE may be any image with Debian 12's packages.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS build
WORKDIR /src
# The packages get a layer of their own, which a change to the sources does not rebuild.
COPY Makefile ./
COPY .ci/install-packages .ci/
RUN .ci/install-packages make && make deps-build
COPY . .
RUN make install DESTDIR=/out && strip /out/usr/local/bin/anneald

FROM ${BASE}
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        ca-certificates curl libcsv3 libjansson4 libmicrohttpd12 libsodium23 libsqlite3-0 zlib1g \
        libpq5 libcurl4 libutf8proc2 libexpat1 libamd2 libopenblas0-pthread \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 anneald \
    && useradd --uid 10001 --gid anneald --no-create-home --shell /usr/sbin/nologin anneald \
    && install -d -o anneald -g anneald /data
COPY --from=build /out/ /

USER 10001:10001
# Fails the build if the list above lacks a library.
RUN anneald --version
WORKDIR /data
VOLUME /data
# Beyond loopback the daemon wants a token: set ANNEALD_TOKEN, or read the one it makes in the log.
ENV ANNEALD_HOST=0.0.0.0 ANNEALD_PORT=8080 ANNEALD_DB=/data/anneald.db
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=3s --start-period=10s \
    CMD curl --fail --silent --noproxy '*' "http://127.0.0.1:${ANNEALD_PORT}/healthz" || exit 1
ENTRYPOINT ["anneald"]
CMD ["serve"]
