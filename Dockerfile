# Untested: no container engine was at hand. The package that it installs is tested.
FROM debian:12 AS build
RUN apt-get update && apt-get install -y --no-install-recommends make
COPY . /src
RUN make -C /src package

FROM debian:12-slim
COPY --from=build /src/build/release/adstate_*.deb /tmp/
RUN apt-get update && apt-get install -y --no-install-recommends /tmp/adstate_*.deb \
    && rm -rf /tmp/*.deb /var/lib/apt/lists
USER adstate
VOLUME /var/lib/adstate
EXPOSE 2424
ENTRYPOINT ["adstate"]
CMD ["serve", "--config", "/etc/adstate/config.yaml"]
