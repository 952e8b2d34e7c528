-- +goose Up
ALTER TABLE `access_tokens` ADD COLUMN `max_concurrency` integer NULL;
ALTER TABLE `access_tokens` ADD COLUMN `priority` text NOT NULL DEFAULT ('NORMAL');
ALTER TABLE `access_tokens` ADD COLUMN `maker_id` uuid NULL;
ALTER TABLE `keys` ADD COLUMN `requests_per_minute` integer NULL;
ALTER TABLE `keys` ADD COLUMN `tokens_per_minute` integer NULL;
ALTER TABLE `keys` ADD COLUMN `max_concurrency` integer NULL;
ALTER TABLE `keys` ADD COLUMN `priority` text NOT NULL DEFAULT ('NORMAL');
ALTER TABLE `keys` ADD COLUMN `maker_id` uuid NULL;
