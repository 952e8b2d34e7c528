-- +goose Up
ALTER TABLE `captures` ADD COLUMN `request_id` text NULL;
ALTER TABLE `captures` ADD COLUMN `caller` text NULL;
ALTER TABLE `captures` ADD COLUMN `outcome` text NULL;
ALTER TABLE `installations` ADD COLUMN `retiring_key_checks` json NULL;
ALTER TABLE `keys` ADD COLUMN `plan_only` bool NOT NULL DEFAULT (false);
ALTER TABLE `keys` ADD COLUMN `last_used_at` datetime NULL;
ALTER TABLE `keys` ADD COLUMN `sealed` blob NULL;
ALTER TABLE `secrets` ADD COLUMN `locked` bool NOT NULL DEFAULT (false);
CREATE INDEX `capture_request_id` ON `captures` (`request_id`);

CREATE TABLE `audit_events` (
  `id` uuid NOT NULL,
  `created_at` datetime NOT NULL,
  `actor` text NOT NULL,
  `credential_id` uuid NOT NULL,
  `project_id` uuid NULL,
  `forbidden` bool NOT NULL,
  `action` text NOT NULL,
  `subject` text NULL,
  `changes` json NOT NULL,
  `count` integer NOT NULL DEFAULT (1),
  PRIMARY KEY (`id`)
);
CREATE INDEX `auditevent_created_at_id` ON `audit_events` (`created_at`, `id`);
CREATE INDEX `auditevent_credential_id_created_at` ON `audit_events` (`credential_id`, `created_at`);

CREATE TABLE `budget_notices` (
  `id` uuid NOT NULL,
  `expires_at` datetime NOT NULL,
  PRIMARY KEY (`id`)
);

CREATE TABLE `deliveries` (
  `id` uuid NOT NULL,
  `created_at` datetime NOT NULL,
  `event` text NOT NULL,
  `body` text NOT NULL,
  `attempts` integer NOT NULL DEFAULT (0),
  `next_attempt_at` datetime NULL,
  `delivered_at` datetime NULL,
  `problem` text NULL,
  `webhook_id` uuid NOT NULL,
  PRIMARY KEY (`id`),
  CONSTRAINT `deliveries_webhooks_webhook` FOREIGN KEY (`webhook_id`) REFERENCES `webhooks` (`id`) ON DELETE CASCADE
);
CREATE INDEX `delivery_webhook_id_id` ON `deliveries` (`webhook_id`, `id`);
CREATE INDEX `delivery_next_attempt_at` ON `deliveries` (`next_attempt_at`);

CREATE TABLE `set_members` (
  `id` uuid NOT NULL,
  `set_name` text NOT NULL,
  `owner_id` uuid NOT NULL,
  PRIMARY KEY (`id`)
);
CREATE INDEX `setmember_owner_id_set_name` ON `set_members` (`owner_id`, `set_name`);

CREATE TABLE `webhooks` (
  `id` uuid NOT NULL,
  `created_at` datetime NOT NULL,
  `name` text NOT NULL,
  `events` json NULL,
  `host` text NOT NULL,
  `url_secret` text NULL,
  `sealed` blob NOT NULL,
  `project_id` uuid NULL,
  PRIMARY KEY (`id`),
  CONSTRAINT `webhooks_projects_project` FOREIGN KEY (`project_id`) REFERENCES `projects` (`id`) ON DELETE CASCADE
);
CREATE UNIQUE INDEX `webhooks_name_key` ON `webhooks` (`name`);
