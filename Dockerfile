FROM node:22-slim AS engine
WORKDIR /engine
# Hookwell checks these files against pinned hashes whenever it reads them.
RUN npm pack --ignore-scripts quickjs-wasi@3.11.1 && tar -xzf quickjs-wasi-*.tgz package/quickjs.wasm
COPY runtime/build/jsengine/libraries.txt .
RUN mkdir package/js-libraries && npm pack --ignore-scripts --pack-destination package/js-libraries $(cut -d' ' -f1 libraries.txt)

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETARCH
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
COPY --from=engine /engine/package /tmp/engine
RUN go run ./cmd/release -targets linux/$TARGETARCH -js-engine /tmp/engine/quickjs.wasm -out /tmp/dist \
    && mkdir /tmp/hookwell /tmp/data && tar -xzf /tmp/dist/*.tar.gz -C /tmp/hookwell --strip-components=1

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /tmp/hookwell /opt/hookwell
COPY --from=build --chown=nonroot:nonroot /tmp/data /data
# The admin listener stays on the container's loopback until it is given TLS or told of a proxy.
ENV PATH=/opt/hookwell HOOKWELL_DATA=/data HOOKWELL_LISTEN=:8787
VOLUME /data
EXPOSE 8787
ENTRYPOINT ["hookwell"]
CMD ["serve"]
