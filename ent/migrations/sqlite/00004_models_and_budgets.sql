-- +goose Up
ALTER TABLE `access_tokens` ADD COLUMN `budget` json NULL;
ALTER TABLE `keys` ADD COLUMN `budget` json NULL;
ALTER TABLE `keys` ADD COLUMN `models` json NULL;
ALTER TABLE `keys` ADD COLUMN `created_by` text NULL;
ALTER TABLE `projects` ADD COLUMN `budget` json NULL;
ALTER TABLE `deployments` ADD COLUMN `shared_with` json NULL;
ALTER TABLE `deployments` ADD COLUMN `price` json NULL;
ALTER TABLE `usages` ADD COLUMN `credential` text NOT NULL DEFAULT ('');
ALTER TABLE `usages` ADD COLUMN `price` text NOT NULL DEFAULT ('');
CREATE INDEX `key_maker_id` ON `keys` (`maker_id`);
CREATE INDEX `accesstoken_maker_id` ON `access_tokens` (`maker_id`);

CREATE TABLE `virtual_models` (
  `id` uuid NOT NULL,
  `created_at` datetime NOT NULL,
  `name` text NOT NULL,
  `targets` json NOT NULL,
  `shared_with` json NOT NULL,
  `replaces_id` uuid NULL,
  `version` integer NOT NULL,
  `updated_at` datetime NOT NULL,
  `project_id` uuid NOT NULL,
  PRIMARY KEY (`id`),
  CONSTRAINT `virtual_models_projects_project` FOREIGN KEY (`project_id`) REFERENCES `projects` (`id`) ON DELETE CASCADE
);
CREATE UNIQUE INDEX `virtualmodel_project_id_name` ON `virtual_models` (`project_id`, `name`);
CREATE INDEX `virtualmodel_name` ON `virtual_models` (`name`);

CREATE TABLE `providers` (
  `id` uuid NOT NULL,
  `created_at` datetime NOT NULL,
  `name` text NOT NULL,
  `base_url` text NOT NULL,
  `api_key_secret` text NULL,
  `api_key_header` text NOT NULL,
  `updated_at` datetime NOT NULL,
  `project_id` uuid NOT NULL,
  PRIMARY KEY (`id`),
  CONSTRAINT `providers_projects_project` FOREIGN KEY (`project_id`) REFERENCES `projects` (`id`) ON DELETE CASCADE
);
CREATE UNIQUE INDEX `provider_project_id_name` ON `providers` (`project_id`, `name`);

CREATE TABLE `spends` (
  `id` uuid NOT NULL,
  `holder_id` uuid NOT NULL,
  `day` datetime NOT NULL,
  `cost` text NOT NULL,
  `tokens` integer NOT NULL,
  `claimed_cost` text NOT NULL,
  `claimed_tokens` integer NOT NULL,
  `claimed_until` datetime NOT NULL,
  `waiting_since` datetime NULL,
  PRIMARY KEY (`id`)
);
CREATE INDEX `spend_holder_id_day` ON `spends` (`holder_id`, `day`);
CREATE INDEX `spend_day` ON `spends` (`day`);
