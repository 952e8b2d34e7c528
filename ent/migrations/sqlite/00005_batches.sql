-- +goose Up
CREATE TABLE `files` (
  `id` uuid NOT NULL,
  `created_at` datetime NOT NULL,
  `project_id` uuid NOT NULL,
  `maker_id` uuid NOT NULL,
  `name` text NOT NULL,
  `purpose` text NOT NULL,
  `bytes` integer NOT NULL,
  `ready` bool NOT NULL,
  `expires_at` datetime NOT NULL,
  PRIMARY KEY (`id`)
);
CREATE INDEX `file_project_id_id` ON `files` (`project_id`, `id`);
CREATE INDEX `file_expires_at` ON `files` (`expires_at`);

CREATE TABLE `pieces` (
  `id` integer NOT NULL PRIMARY KEY AUTOINCREMENT,
  `file_id` uuid NOT NULL,
  `number` integer NOT NULL,
  `data` blob NOT NULL
);
CREATE UNIQUE INDEX `piece_file_id_number` ON `pieces` (`file_id`, `number`);

CREATE TABLE `batches` (
  `id` uuid NOT NULL,
  `created_at` datetime NOT NULL,
  `project_id` uuid NOT NULL,
  `maker_id` uuid NOT NULL,
  `voucher` json NOT NULL,
  `endpoint` text NOT NULL,
  `metadata` json NOT NULL,
  `input_id` uuid NOT NULL,
  `output_id` uuid NOT NULL,
  `errors_id` uuid NOT NULL,
  `keep_seconds` integer NOT NULL,
  `status` text NOT NULL,
  `model` text NULL,
  `total` integer NOT NULL DEFAULT (0),
  `completed` integer NOT NULL DEFAULT (0),
  `failed` integer NOT NULL DEFAULT (0),
  `input_tokens` integer NOT NULL DEFAULT (0),
  `cached_tokens` integer NOT NULL DEFAULT (0),
  `output_tokens` integer NOT NULL DEFAULT (0),
  `reasoning_tokens` integer NOT NULL DEFAULT (0),
  `problems` json NULL,
  `expires_at` datetime NOT NULL,
  `begun_at` datetime NULL,
  `cancelling_at` datetime NULL,
  `ended_at` datetime NULL,
  PRIMARY KEY (`id`)
);
CREATE INDEX `batch_project_id_id` ON `batches` (`project_id`, `id`);
CREATE INDEX `batch_ended_at` ON `batches` (`ended_at`);
