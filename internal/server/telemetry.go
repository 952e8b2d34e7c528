package server

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"infergate/internal/config"
	"infergate/internal/gateway/telemetry"
)

// lastExportTimeout holds up a shutdown.
const lastExportTimeout = 5 * time.Second

// startTelemetry returns nil if there is neither an access log nor a receiver of traces.
func (p *parts) startTelemetry(ctx context.Context) (*telemetry.Telemetry, error) {
	var t telemetry.Telemetry
	if path := p.config.AccessLog; path != "" {
		file := os.Stdout
		if path != config.StandardOutput {
			var err error
			if file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
				return nil, fmt.Errorf("open the access log: %w; choose another file with --access-log", err)
			}
			p.stops = append(p.stops, file.Close)
		}
		t.Log = telemetry.NewAccessLog()
		p.accessLog = t.Log
		p.run(func(ctx context.Context) { t.Log.Run(ctx, file) })
	}
	// These variables may be meant for the replicas, so a server never refuses to start over them.
	if provider, err := p.newTracerProvider(ctx); err != nil {
		p.log.Warn("no traces are sent", "error", err)
	} else if provider != nil {
		t.Tracer = provider.Tracer("infergate")
		p.stops = append(p.stops, func() error {
			ctx, cancel := context.WithTimeout(context.Background(), lastExportTimeout)
			defer cancel()
			_ = provider.Shutdown(ctx) // a receiver that is away is no failure of the server
			return nil
		})
	}
	if t == (telemetry.Telemetry{}) {
		return nil, nil
	}
	return &t, nil
}

// newTracerProvider reads the variables that the SDK leaves to its caller. It returns nil if they ask for no traces.
func (p *parts) newTracerProvider(ctx context.Context) (_ *sdktrace.TracerProvider, err error) {
	otlp := func(name string) string {
		return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
	}
	var exporter sdktrace.SpanExporter
	switch kind, protocol := os.Getenv("OTEL_TRACES_EXPORTER"), cmp.Or(otlp("PROTOCOL"), "http/protobuf"); {
	case strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true"), kind == "none", kind == "" && otlp("ENDPOINT") == "":
		return nil, nil
	case kind != "" && kind != "otlp":
		err = fmt.Errorf("OTEL_TRACES_EXPORTER is %q, but must be otlp or none", kind)
	case protocol == "grpc":
		exporter, err = otlptracegrpc.New(ctx)
	case protocol == "http/protobuf":
		exporter, err = otlptracehttp.New(ctx)
	default:
		err = fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL is %q, but must be http/protobuf or grpc", protocol)
	}
	if err != nil {
		return nil, err
	}
	service, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "infergate")), resource.WithFromEnv(), resource.WithTelemetrySDK())
	if err != nil {
		return nil, err
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { p.log.Warn("traces cannot be sent", "error", err) }))
	return sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service)), nil
}
