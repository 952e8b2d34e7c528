-- +goose Up
CREATE TABLE `new_usages` (
  `id` uuid NOT NULL,
  `project_id` uuid NOT NULL,
  `deployment_id` uuid NOT NULL,
  `model` text NOT NULL,
  `target` text NOT NULL,
  `minute` datetime NOT NULL,
  `revision_id` uuid NOT NULL,
  `access_token_id` uuid NOT NULL,
  `api_key_id` uuid NOT NULL,
  `requests` integer NOT NULL DEFAULT (0),
  `errors` integer NOT NULL DEFAULT (0),
  `prompt_tokens` integer NOT NULL DEFAULT (0),
  `cached_tokens` integer NOT NULL DEFAULT (0),
  `completion_tokens` integer NOT NULL DEFAULT (0),
  `estimated_tokens` integer NOT NULL DEFAULT (0),
  `first_token_buckets` json NULL,
  `payer_id` uuid NOT NULL,
  `summed` bool NOT NULL DEFAULT (false),
  PRIMARY KEY (`id`)
);
-- The payer is the API key's project. Where there is no such key any more, it is the deployment's.
INSERT INTO `new_usages`
SELECT u.id, u.project_id, u.deployment_id, d.name, d.name, u.minute, u.revision_id, u.access_token_id, u.api_key_id,
  u.requests, u.errors, u.prompt_tokens, u.cached_tokens, u.completion_tokens, 0, u.first_token_buckets,
  coalesce((SELECT project_id FROM `keys` WHERE id = u.api_key_id), d.project_id), false
FROM `usages` u JOIN `deployments` d ON d.id = u.deployment_id;
DROP TABLE `usages`;
ALTER TABLE `new_usages` RENAME TO `usages`;
CREATE INDEX `usage_series` ON `usages` (`deployment_id`, `minute`, `revision_id`, `access_token_id`, `api_key_id`);
CREATE INDEX `usage_project_id_minute` ON `usages` (`project_id`, `minute`);
CREATE INDEX `usage_payer_id_minute` ON `usages` (`payer_id`, `minute`);
CREATE INDEX `usage_minute` ON `usages` (`minute`);
CREATE INDEX `usage_unsummed` ON `usages` (`project_id`, `minute`) WHERE (NOT summed);

CREATE TABLE `usage_sums` (
  `id` integer NOT NULL PRIMARY KEY AUTOINCREMENT,
  `subject` uuid NOT NULL,
  `payer_id` uuid NOT NULL,
  `span` integer NOT NULL,
  `start` integer NOT NULL,
  `counts` blob NOT NULL
);
CREATE INDEX `usagesum_subject_span_start` ON `usage_sums` (`subject`, `span`, `start`);
CREATE INDEX `usagesum_payer_id` ON `usage_sums` (`payer_id`);
CREATE INDEX `usagesum_start` ON `usage_sums` (`start`);

CREATE TABLE `purges` (`id` uuid NOT NULL, PRIMARY KEY (`id`));

CREATE TABLE `revision_refs` (
  `id` integer NOT NULL PRIMARY KEY AUTOINCREMENT,
  `project_id` uuid NOT NULL,
  `deployment_id` uuid NOT NULL,
  `item` text NOT NULL,
  `revision_id` uuid NOT NULL,
  CONSTRAINT `revision_refs_revisions_revision` FOREIGN KEY (`revision_id`) REFERENCES `revisions` (`id`) ON DELETE CASCADE
);
CREATE INDEX `revisionref_project_id_item` ON `revision_refs` (`project_id`, `item`);
CREATE INDEX `revisionref_revision_id` ON `revision_refs` (`revision_id`);
-- +goose StatementBegin
CREATE TRIGGER `add_revision_refs` AFTER INSERT ON `revisions` BEGIN
  INSERT INTO `revision_refs` (project_id, deployment_id, revision_id, item)
  SELECT NEW.project_id, NEW.deployment_id, NEW.id, item.value
  FROM (SELECT NEW.secrets AS list UNION ALL SELECT NEW.folders), json_each(CAST(list AS text)) AS item WHERE item.type = 'text';
END;
-- +goose StatementEnd
INSERT INTO `revision_refs` (project_id, deployment_id, revision_id, item)
SELECT project_id, deployment_id, r.id, item.value
FROM (SELECT id, project_id, deployment_id, secrets AS list FROM `revisions` UNION ALL SELECT id, project_id, deployment_id, folders FROM `revisions`) AS r,
  json_each(CAST(list AS text)) AS item WHERE item.type = 'text';

CREATE TABLE `former_names` (
  `id` uuid NOT NULL,
  `name` text NOT NULL,
  `project_id` uuid NOT NULL,
  PRIMARY KEY (`id`),
  CONSTRAINT `former_names_projects_project` FOREIGN KEY (`project_id`) REFERENCES `projects` (`id`) ON DELETE CASCADE
);
CREATE UNIQUE INDEX `formername_name_project_id` ON `former_names` (`name`, `project_id`);
INSERT INTO `former_names` SELECT id, name, project_id FROM `deployments` WHERE NOT live ON CONFLICT DO NOTHING;

CREATE TABLE `log_entries` (
  `id` integer NOT NULL PRIMARY KEY AUTOINCREMENT,
  `credentials` json NOT NULL
);

CREATE INDEX `key_project_id_user_name` ON `keys` (`project_id`, `user_name`);
