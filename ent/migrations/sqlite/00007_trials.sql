-- +goose Up
CREATE TABLE `tallies` (
  `id` uuid NOT NULL,
  `project_id` uuid NOT NULL,
  `totals` json NOT NULL,
  `deployment_id` uuid NOT NULL,
  PRIMARY KEY (`id`),
  CONSTRAINT `tallies_deployments_deployment` FOREIGN KEY (`deployment_id`) REFERENCES `deployments` (`id`) ON DELETE CASCADE
);
CREATE INDEX `tally_deployment_id` ON `tallies` (`deployment_id`);

CREATE TABLE `trial_samples` (
  `id` uuid NOT NULL,
  `created_at` datetime NOT NULL,
  `project_id` uuid NOT NULL,
  `rollout_id` uuid NOT NULL,
  `sample` json NOT NULL,
  `severity` real NOT NULL,
  `reason` text NULL,
  `request` text NULL,
  `current` text NULL,
  `candidate` text NULL,
  `expires_at` datetime NOT NULL,
  `deployment_id` uuid NOT NULL,
  PRIMARY KEY (`id`),
  CONSTRAINT `trial_samples_deployments_deployment` FOREIGN KEY (`deployment_id`) REFERENCES `deployments` (`id`) ON DELETE CASCADE
);
CREATE INDEX `trialsample_rollout_id` ON `trial_samples` (`rollout_id`);
CREATE INDEX `trialsample_deployment_id` ON `trial_samples` (`deployment_id`);
CREATE INDEX `trialsample_expires_at` ON `trial_samples` (`expires_at`);
