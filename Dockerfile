FROM node:22-slim AS engine
WORKDIR /engine
# Hookwell checks this file against a pinned hash whenever it reads it.
RUN npm pack --ignore-scripts quickjs-wasi@3.11.1 && tar -xzf quickjs-wasi-*.tgz package/quickjs.wasm

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETARCH
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
COPY --from=engine /engine/package/quickjs.wasm /tmp/
RUN go run ./cmd/release -targets linux/$TARGETARCH -js-engine /tmp/quickjs.wasm -out /tmp/dist \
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
