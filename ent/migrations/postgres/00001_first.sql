-- +goose Up
CREATE TABLE "projects" (
  "id" uuid NOT NULL,
  "created_at" timestamptz NOT NULL,
  "name" text NOT NULL,
  "domain_name" text NOT NULL,
  PRIMARY KEY ("id")
);
CREATE UNIQUE INDEX "projects_name_key" ON "projects" ("name");
CREATE TABLE "presets" (
  "id" uuid NOT NULL,
  "created_at" timestamptz NOT NULL,
  "name" text NOT NULL,
  "description" text NULL,
  "spec" json NOT NULL,
  PRIMARY KEY ("id")
);
CREATE UNIQUE INDEX "presets_name_key" ON "presets" ("name");
CREATE TABLE "instances" (
  "id" uuid NOT NULL,
  "seen_at" timestamptz NOT NULL,
  "report" json NOT NULL,
  PRIMARY KEY ("id")
);
CREATE TABLE "images" (
  "id" uuid NOT NULL,
  "created_at" timestamptz NOT NULL,
  "reference" text NOT NULL,
  PRIMARY KEY ("id")
);
CREATE UNIQUE INDEX "images_reference_key" ON "images" ("reference");
CREATE TABLE "installations" (
  "id" uuid NOT NULL,
  "change" bigint NOT NULL DEFAULT 0,
  "access_change" bigint NOT NULL DEFAULT 0,
  "key_check" bytea NOT NULL,
  PRIMARY KEY ("id")
);
CREATE TABLE "leases" (
  "id" text NOT NULL,
  "holder" uuid NOT NULL,
  "term" bigint NOT NULL,
  "expires_at" timestamptz NOT NULL,
  PRIMARY KEY ("id")
);
CREATE TABLE "deployments" (
  "id" uuid NOT NULL,
  "created_at" timestamptz NOT NULL,
  "name" text NOT NULL COLLATE "C",
  "tags" jsonb NOT NULL,
  "least_tag" text NULL COLLATE "C",
  "project_name" text NOT NULL COLLATE "C",
  "domain_name" text NOT NULL COLLATE "C",
  "prefix" text NOT NULL,
  "resource_group" text NULL COLLATE "C",
  "namespace" text NOT NULL DEFAULT '',
  "source" json NULL,
  "public" boolean NOT NULL,
  "host" text NULL,
  "ports" json NOT NULL,
  "login" json NULL,
  "intent" text NOT NULL COLLATE "C",
  "live" boolean NOT NULL DEFAULT true,
  "replica_count" bigint NOT NULL,
  "prefill_replica_count" bigint NULL,
  "scaled_at" timestamptz NOT NULL,
  "scaling" json NOT NULL,
  "options" json NOT NULL,
  "strategy" json NOT NULL,
  "policy_id" uuid NOT NULL,
  "policy_updated_at" timestamptz NOT NULL,
  "components" json NULL,
  "disabled_components" json NULL,
  "state" json NOT NULL,
  "latest_revision_id" uuid NULL,
  "revisions_made" bigint NOT NULL DEFAULT 0,
  "status" text NOT NULL COLLATE "C",
  "status_message" text NOT NULL DEFAULT '',
  "component_statuses" json NULL,
  "version" bigint NOT NULL,
  "change" bigint NOT NULL DEFAULT 0,
  "created_user_id" uuid NOT NULL,
  "created_by" text NOT NULL,
  "updated_at" timestamptz NOT NULL,
  "destroyed_at" timestamptz NULL,
  "project_id" uuid NOT NULL,
  PRIMARY KEY ("id"),
  CONSTRAINT "deployments_projects_project" FOREIGN KEY ("project_id") REFERENCES "projects" ("id") ON DELETE CASCADE
);
CREATE UNIQUE INDEX "deployments_policy_id_key" ON "deployments" ("policy_id");
CREATE UNIQUE INDEX "deployment_project_id_name" ON "deployments" ("project_id", "name") WHERE live;
CREATE UNIQUE INDEX "deployment_public_name" ON "deployments" ("name") WHERE (public AND live);
CREATE UNIQUE INDEX "deployment_host" ON "deployments" ("host") WHERE live;
CREATE INDEX "deployment_change" ON "deployments" ("change");
CREATE INDEX "deployment_created_at_id" ON "deployments" ("created_at", "id");
CREATE INDEX "deployment_name_id" ON "deployments" ("name", "id");
CREATE INDEX "deployment_status_name_id" ON "deployments" ("status", "name", "id");
CREATE INDEX "deployment_status" ON "deployments" ("status");
CREATE INDEX "deployment_project_id_created_at_id" ON "deployments" ("project_id", "created_at", "id");
CREATE TABLE "access_tokens" (
  "id" uuid NOT NULL,
  "created_at" timestamptz NOT NULL,
  "project_id" uuid NOT NULL,
  "name" text NULL,
  "prefix" text NOT NULL,
  "hash" text NOT NULL,
  "requests_per_minute" bigint NULL,
  "tokens_per_minute" bigint NULL,
  "expires_at" timestamptz NOT NULL,
  "deployment_id" uuid NOT NULL,
  PRIMARY KEY ("id"),
  CONSTRAINT "access_tokens_deployments_deployment" FOREIGN KEY ("deployment_id") REFERENCES "deployments" ("id") ON DELETE CASCADE
);
CREATE UNIQUE INDEX "accesstoken_deployment_id_hash" ON "access_tokens" ("deployment_id", "hash");
CREATE TABLE "captures" (
  "id" uuid NOT NULL,
  "created_at" timestamptz NOT NULL,
  "project_id" uuid NOT NULL,
  "method" text NOT NULL,
  "path" text NOT NULL,
  "status_code" bigint NOT NULL,
  "latency_ms" double precision NOT NULL,
  "replica_id" uuid NULL,
  "revision_id" uuid NULL,
  "request_body_size" bigint NOT NULL,
  "response_body_size" bigint NOT NULL,
  "request_body" bytea NULL,
  "response_body" bytea NULL,
  "truncated" boolean NOT NULL,
  "expires_at" timestamptz NOT NULL,
  "deployment_id" uuid NOT NULL,
  PRIMARY KEY ("id"),
  CONSTRAINT "captures_deployments_deployment" FOREIGN KEY ("deployment_id") REFERENCES "deployments" ("id") ON DELETE CASCADE
);
CREATE INDEX "capture_deployment_id_created_at_id" ON "captures" ("deployment_id", "created_at", "id");
CREATE INDEX "capture_expires_at" ON "captures" ("expires_at");
CREATE TABLE "device_spans" (
  "id" uuid NOT NULL,
  "project_id" uuid NOT NULL,
  "revision_id" uuid NOT NULL,
  "devices" bigint NOT NULL,
  "started_at" timestamptz NOT NULL,
  "ended_at" timestamptz NULL,
  "deployment_id" uuid NOT NULL,
  PRIMARY KEY ("id"),
  CONSTRAINT "device_spans_deployments_deployment" FOREIGN KEY ("deployment_id") REFERENCES "deployments" ("id") ON DELETE CASCADE
);
CREATE INDEX "devicespan_deployment_id_ended_at" ON "device_spans" ("deployment_id", "ended_at");
CREATE INDEX "devicespan_project_id_ended_at" ON "device_spans" ("project_id", "ended_at");
CREATE TABLE "events" (
  "id" uuid NOT NULL,
  "created_at" timestamptz NOT NULL,
  "project_id" uuid NOT NULL,
  "reason" text NOT NULL,
  "message" text NOT NULL,
  "warning" boolean NOT NULL,
  "actor" text NULL,
  "count" bigint NOT NULL DEFAULT 1,
  "repeated_at" timestamptz NOT NULL,
  "deployment_id" uuid NOT NULL,
  PRIMARY KEY ("id"),
  CONSTRAINT "events_deployments_deployment" FOREIGN KEY ("deployment_id") REFERENCES "deployments" ("id") ON DELETE CASCADE
);
CREATE INDEX "event_deployment_id_created_at_id" ON "events" ("deployment_id", "created_at", "id");
CREATE INDEX "event_created_at_id" ON "events" ("created_at", "id");
CREATE TABLE "folders" (
  "id" uuid NOT NULL,
  "created_at" timestamptz NOT NULL,
  "name" text NOT NULL,
  "uri" text NOT NULL,
  "permission" text NOT NULL COLLATE "C",
  "project_id" uuid NOT NULL,
  PRIMARY KEY ("id"),
  CONSTRAINT "folders_projects_project" FOREIGN KEY ("project_id") REFERENCES "projects" ("id") ON DELETE CASCADE
);
CREATE UNIQUE INDEX "folder_project_id_name" ON "folders" ("project_id", "name");
CREATE TABLE "keys" (
  "id" uuid NOT NULL,
  "created_at" timestamptz NOT NULL,
  "user_name" text NOT NULL,
  "prefix" text NOT NULL,
  "hash" text NOT NULL,
  "role" text NOT NULL COLLATE "C",
  "expires_at" timestamptz NULL,
  "project_id" uuid NULL,
  PRIMARY KEY ("id"),
  CONSTRAINT "keys_projects_project" FOREIGN KEY ("project_id") REFERENCES "projects" ("id") ON DELETE CASCADE
);
CREATE UNIQUE INDEX "keys_hash_key" ON "keys" ("hash");
CREATE TABLE "revisions" (
  "id" uuid NOT NULL,
  "created_at" timestamptz NOT NULL,
  "project_id" uuid NOT NULL,
  "number" bigint NOT NULL,
  "given" json NOT NULL,
  "spec" json NOT NULL,
  "templates" json NOT NULL,
  "created_by" text NOT NULL,
  "engine" text NOT NULL COLLATE "C",
  "model" text NULL,
  "served_name" text NOT NULL,
  "adapters" json NULL,
  "image_id" uuid NULL,
  "model_folder_id" uuid NULL,
  "folders" json NULL,
  "secrets" json NULL,
  "credentials" boolean NOT NULL DEFAULT false,
  "resource_group" text NOT NULL COLLATE "C",
  "slots" json NOT NULL,
  "cluster_mode" text NOT NULL COLLATE "C",
  "cluster_size" bigint NOT NULL,
  "deployment_id" uuid NOT NULL,
  PRIMARY KEY ("id"),
  CONSTRAINT "revisions_deployments_deployment" FOREIGN KEY ("deployment_id") REFERENCES "deployments" ("id") ON DELETE CASCADE
);
CREATE UNIQUE INDEX "revision_deployment_id_number" ON "revisions" ("deployment_id", "number");
CREATE INDEX "revision_created_at_id" ON "revisions" ("created_at", "id");
CREATE INDEX "revision_image_id" ON "revisions" ("image_id");
CREATE TABLE "replicas" (
  "id" uuid NOT NULL,
  "created_at" timestamptz NOT NULL,
  "project_id" uuid NOT NULL,
  "name" text NOT NULL,
  "role" text NOT NULL COLLATE "C",
  "status" text NOT NULL COLLATE "C",
  "health" text NOT NULL COLLATE "C",
  "traffic" text NOT NULL COLLATE "C",
  "traffic_ratio" double precision NOT NULL DEFAULT 0,
  "status_message" text NOT NULL DEFAULT '',
  "node" text NOT NULL DEFAULT '',
  "address" text NOT NULL DEFAULT '',
  "restart_count" bigint NOT NULL DEFAULT 0,
  "stale" boolean NOT NULL DEFAULT false,
  "notes" json NOT NULL,
  "last_lines" text NOT NULL DEFAULT '',
  "ready_at" timestamptz NULL,
  "terminated_at" timestamptz NULL,
  "deployment_id" uuid NOT NULL,
  "revision_id" uuid NULL,
  PRIMARY KEY ("id"),
  CONSTRAINT "replicas_deployments_deployment" FOREIGN KEY ("deployment_id") REFERENCES "deployments" ("id") ON DELETE CASCADE,
  CONSTRAINT "replicas_revisions_revision" FOREIGN KEY ("revision_id") REFERENCES "revisions" ("id") ON DELETE SET NULL
);
CREATE INDEX "replica_deployment_id_created_at_id" ON "replicas" ("deployment_id", "created_at", "id");
CREATE INDEX "replica_created_at_id" ON "replicas" ("created_at", "id");
CREATE INDEX "replica_revision_id" ON "replicas" ("revision_id");
CREATE TABLE "rules" (
  "id" uuid NOT NULL,
  "created_at" timestamptz NOT NULL,
  "project_id" uuid NOT NULL,
  "spec" json NOT NULL,
  "metric_source" text NOT NULL COLLATE "C",
  "metric_name" text NOT NULL,
  "current_value" text NULL,
  "status_message" text NOT NULL DEFAULT '',
  "last_triggered_at" timestamptz NULL,
  "deployment_id" uuid NOT NULL,
  PRIMARY KEY ("id"),
  CONSTRAINT "rules_deployments_deployment" FOREIGN KEY ("deployment_id") REFERENCES "deployments" ("id") ON DELETE CASCADE
);
CREATE INDEX "rule_deployment_id" ON "rules" ("deployment_id");
CREATE TABLE "secrets" (
  "id" uuid NOT NULL,
  "created_at" timestamptz NOT NULL,
  "name" text NOT NULL,
  "sealed" bytea NOT NULL,
  "updated_at" timestamptz NOT NULL,
  "project_id" uuid NOT NULL,
  PRIMARY KEY ("id"),
  CONSTRAINT "secrets_projects_project" FOREIGN KEY ("project_id") REFERENCES "projects" ("id") ON DELETE CASCADE
);
CREATE UNIQUE INDEX "secret_project_id_name" ON "secrets" ("project_id", "name");
CREATE TABLE "usages" (
  "id" uuid NOT NULL,
  "project_id" uuid NOT NULL,
  "minute" timestamptz NOT NULL,
  "revision_id" uuid NOT NULL,
  "access_token_id" uuid NOT NULL,
  "api_key_id" uuid NOT NULL,
  "requests" bigint NOT NULL DEFAULT 0,
  "errors" bigint NOT NULL DEFAULT 0,
  "prompt_tokens" bigint NOT NULL DEFAULT 0,
  "cached_tokens" bigint NOT NULL DEFAULT 0,
  "completion_tokens" bigint NOT NULL DEFAULT 0,
  "first_token_buckets" json NULL,
  "deployment_id" uuid NOT NULL,
  PRIMARY KEY ("id"),
  CONSTRAINT "usages_deployments_deployment" FOREIGN KEY ("deployment_id") REFERENCES "deployments" ("id") ON DELETE CASCADE
);
CREATE INDEX "usage_series" ON "usages" ("deployment_id", "minute", "revision_id", "access_token_id", "api_key_id");
CREATE INDEX "usage_project_id_minute" ON "usages" ("project_id", "minute");
CREATE INDEX "usage_minute" ON "usages" ("minute");
