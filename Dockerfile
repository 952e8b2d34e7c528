# The image is the server with its console, the command line and the simulator: docker build -t infergate:0.1.0 .
FROM node:22-bookworm-slim AS console
WORKDIR /src/clients/console
COPY clients/console/package.json clients/console/package-lock.json ./
RUN npm ci --ignore-scripts
COPY schema.graphqls /src/
COPY internal/server/examples.graphql /src/internal/server/
COPY clients/console ./
RUN npm run build

FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
COPY --from=console /src/internal/console/built/site internal/console/built/site
ARG VERSION=0.1.0
# SQLite needs cgo, so a static binary takes the external linker.
RUN go build -trimpath -tags netgo,osusergo,sqlite_omit_load_extension \
      -ldflags "-X main.version=$VERSION -s -w -linkmode external -extldflags -static" \
      -o /infergate ./cmd/infergate \
    && mkdir /data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /infergate /infergate
COPY --from=build --chown=65532:65532 /data /data
USER 65532:65532
ENV INFERGATE_LISTEN=0.0.0.0:8080 INFERGATE_DATA_DIR=/data/infergate
EXPOSE 8080
ENTRYPOINT ["/infergate"]
CMD ["serve"]
