-- +goose Up
ALTER TABLE "access_tokens"
  ADD COLUMN "max_concurrency" bigint NULL,
  ADD COLUMN "priority" text NOT NULL DEFAULT 'NORMAL',
  ADD COLUMN "maker_id" uuid NULL;
ALTER TABLE "keys"
  ADD COLUMN "requests_per_minute" bigint NULL,
  ADD COLUMN "tokens_per_minute" bigint NULL,
  ADD COLUMN "max_concurrency" bigint NULL,
  ADD COLUMN "priority" text NOT NULL DEFAULT 'NORMAL',
  ADD COLUMN "maker_id" uuid NULL;
