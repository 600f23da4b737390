BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE application_versions (
    version_id TEXT NOT NULL PRIMARY KEY,
    version_name TEXT NOT NULL UNIQUE,
    version_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
, "application_name" TEXT DEFAULT NULL);
INSERT INTO "application_versions" VALUES('13da5458-9f9e-4496-8858-6d4a76b28081','1',1798212025000,1798212025000,'pt2check');
CREATE TABLE dbos_migrations (version INTEGER NOT NULL PRIMARY KEY);
INSERT INTO "dbos_migrations" VALUES(142);
CREATE TABLE "durable_object_state" (
    "application_name" TEXT NOT NULL,
    "object_name" TEXT NOT NULL,
    "object_id" TEXT NOT NULL,
    "key" TEXT NOT NULL,
    "value" TEXT NOT NULL,
    "serialization" TEXT,
    "updated_at" INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    PRIMARY KEY ("application_name", "object_name", "object_id", "key")
);
CREATE TABLE "external_objects" (
    "object_key" TEXT NOT NULL,
    "store_id" TEXT NOT NULL,
    "workflow_uuid" TEXT NOT NULL,
    "created_at" INTEGER NOT NULL,
    PRIMARY KEY ("store_id", "object_key")
);
CREATE TABLE heartbeats (
	worker TEXT NOT NULL, 
	seen_at DATETIME NOT NULL, 
	PRIMARY KEY (worker)
);
CREATE TABLE jobs (
	id TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	finished_at DATETIME, 
	submitter TEXT NOT NULL, 
	"trigger" TEXT NOT NULL, 
	registry TEXT, 
	model TEXT, 
	version TEXT, 
	registered_at BIGINT, 
	delivery TEXT, 
	claim TEXT, 
	request JSON NOT NULL, 
	state TEXT NOT NULL, 
	verdict TEXT, 
	detail TEXT, 
	obstacle TEXT, 
	round INTEGER NOT NULL, 
	strikes INTEGER NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (delivery), 
	UNIQUE (claim)
);
INSERT INTO "jobs" VALUES('18f4884f9a68575b841428951560f095','2026-12-25 15:20:26.732759','2026-12-25 15:20:28.692278','token-f16d05ec6b29','upload',NULL,'done',NULL,NULL,NULL,NULL,'{}','done','failed',NULL,NULL,0,0);
INSERT INTO "jobs" VALUES('18f488502537491b948e8e2180f934a1','2026-12-25 15:20:29.046678',NULL,'token-f16d05ec6b29','upload',NULL,'running',NULL,NULL,NULL,NULL,'{"policy": null, "options": {"dialect": null, "deep": false, "strict": false, "allow_global": [], "target_torch": null, "target_device": null}, "files": [{"path": "file", "name": "net.pt2", "size": 12029, "sha256": "aeed91aac3e21f619fd9a8a6e448160bf2d0fd48ff2d6a1c66e6a1801d59b010"}]}','running',NULL,NULL,NULL,0,1);
INSERT INTO "jobs" VALUES('18f4885221e06f6d0c18c8cd483d131b','2026-12-25 15:20:37.583255',NULL,'token-f16d05ec6b29','upload',NULL,'queued',NULL,NULL,NULL,NULL,'{"policy": null, "options": {"dialect": null, "deep": false, "strict": true, "allow_global": [], "target_torch": null, "target_device": null}, "files": [{"path": "file", "name": "net.pt2", "size": 12029, "sha256": "aeed91aac3e21f619fd9a8a6e448160bf2d0fd48ff2d6a1c66e6a1801d59b010"}]}','queued',NULL,NULL,NULL,0,0);
CREATE TABLE notifications (
    message_uuid TEXT NOT NULL DEFAULT (hex(randomblob(16))) PRIMARY KEY,
    destination_uuid TEXT NOT NULL,
    topic TEXT,
    message TEXT NOT NULL,
    created_at_epoch_ms INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000), "serialization" TEXT DEFAULT NULL, "consumed" BOOLEAN NOT NULL DEFAULT FALSE, consumed_by_function_id INTEGER,
    FOREIGN KEY (destination_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE "operation_outputs" (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    function_name TEXT NOT NULL DEFAULT '',
    output TEXT,
    error TEXT,
    child_workflow_id TEXT,
    started_at_epoch_ms INTEGER,
    completed_at_epoch_ms INTEGER,
    serialization TEXT,
    application_name TEXT DEFAULT NULL,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    PRIMARY KEY (workflow_uuid, function_id)
);
INSERT INTO "operation_outputs" VALUES('18f4884f9a68575b841428951560f095.0',1,'run_round','null',NULL,NULL,1798212026968,1798212028728,'portable_json','pt2check',1798212028000);
CREATE TABLE queues (
    queue_id TEXT PRIMARY KEY DEFAULT (hex(randomblob(16))),
    name TEXT NOT NULL UNIQUE,
    concurrency INTEGER,
    worker_concurrency INTEGER,
    rate_limit_max INTEGER,
    rate_limit_period_sec REAL,
    priority_enabled BOOLEAN NOT NULL DEFAULT FALSE,
    partition_queue BOOLEAN NOT NULL DEFAULT FALSE,
    polling_interval_sec REAL NOT NULL DEFAULT 1.0,
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
, "application_name" TEXT DEFAULT NULL, "partition_concurrency" INTEGER DEFAULT NULL, "partition_worker_concurrency" INTEGER DEFAULT NULL, "partition_rate_limit_max" INTEGER DEFAULT NULL, "partition_rate_limit_period_sec" REAL DEFAULT NULL);
INSERT INTO "queues" VALUES('1503FC40A897BEAAA2E1D3BD2A7C421F','jobs',NULL,2,NULL,NULL,1,0,0.1,1798212025000,1798212025460,'pt2check',NULL,NULL,NULL,NULL);
CREATE TABLE reports (
	id TEXT NOT NULL, 
	job_id TEXT, 
	created_at DATETIME NOT NULL, 
	owner TEXT, 
	record_key TEXT, 
	file TEXT NOT NULL, 
	sha256 TEXT, 
	policy TEXT NOT NULL, 
	verdict TEXT NOT NULL, 
	errors INTEGER NOT NULL, 
	warnings INTEGER NOT NULL, 
	content BLOB NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(job_id) REFERENCES jobs (id)
);
INSERT INTO "reports" VALUES('18f488500d67805a66849ecaa595d7c1','18f4884f9a68575b841428951560f095','2026-12-25 15:20:28.643555','token-f16d05ec6b29','70f71f03c26b3b9a8631695b28c545403bcb9f5a84de13c86972e1156830c89c','net.pt2','aeed91aac3e21f619fd9a8a6e448160bf2d0fd48ff2d6a1c66e6a1801d59b010','no-relu','failed',1,0,X'78018D55DB6EDC3610FD15822FB181B52C6A6FDA0D5A200F4511A07081A07D3282F5481A5984B9A44A52EB380BFF7B6628ADBD8DDBA64F12879CDB99993347E9B1773EEE0EE88376566ED54CD27FA3EB28B7B2056DB09133093EEA1658769416F648771663D6C7822E83FE4A0255E4C5860E1D14CB15DD0362B35100F51C0BD5AED4A66D3650C20A178B52ADF2AA2D9ABC6D16654B3F2B50F56A85F42973D52C3755AE72321C9DAFBBD7D06491A979C617A1EE700F67376556E4F27926495E3F50C4146674CE9CBDC83395541B0D06537237BFEF3EFDF2DB9F64AE7746D74F9C93BBF2688617D1EE259B9A62DBAC96147FB5A98A459B9765BD5179B96A37A8D4665DB46B58AB45BE5AE7EBCD5A41D3CE61812AAF96654579959C0DF87B2404ED60CC4C3688BDDCB66002523ED127C0A72318E31E77F7C65560E4F6F6F34C5610D0684B30B33625DA7B77EF611FE8FAA5227BD7A02147538A7C27FFF8F4E1E3CDC79B5F2519B1744FC2F94C6ADB0FF16FBA5F582F3EF55CD9D63888F354D90E58723B9F2D48BFC183AEF941DD278820767460CD0398E1141B3D7443FCDE3E070F7EA77EE0A6F857371EC360E25B5F1EEC3D67757CA604A9E5C6AC1EB4A526181B8874A6962DB20D1D3A3484BC8C1D0A6708912862075150D24D103ABE17AE25890B28F60861F0D8CC04698AE8E8A356A2064BAD7694938F0995172723389313A4597A12642C8A0E827054C173D504F88BE62BEE672156400D6D1BB11F928D038A07F4164D10ADF302A1EEC458B76706BE67242444B4D98878D6600B0CDCB6A029663937F8EE55AC08B71EA895301205C8EDB29C496AA4C130A8B7D2C0138B67D34F1AA15196712DA7DF82DBAB41AF0FD8ECA6364B8D4AE28376062271CB58194F96097DD75F5B17AFB4BD3A0D244D01A3A5230F227AEF3CD96F3555D7F75E5BA6A34AC17C395FAAC56AD914659DE37299CF176A3DAF6A28725591C21E43807BF670F736DB3BA18368D06A6C44F5245E0960C2FBCE0F76D760EDF6BD0B3AC57C7179273CEEDD01B937B6547C63C67E7196BE28A6411415523D50043850C8F49462A9DDC06113A31A579F4130A9508CA789A551EE79964889D1A3BF54253A3A6ED5B79970A6A948747B568E51B6AB0D04427B6CFFCCDA6C2A68460CAE0F2992EC1326EA0B6EF03CD347823A15E63AF8C375ADAF792F5CA7F8C2F557E7B2FE897C8E14A4F29C939BE28C83B782D8A9CDC6402EBE5CD2CB76B0E48B178A245C1EC1374CCF673CC1A5DA57E84F7CD86A3434B2A7AEB1A8EFBB8A82EB9C4B74FEBF71E10A91D704A0F849BCC5EE629C8C4B71F5B368E705919B283F53C867A438C599F205EEC313339E3D9F021A8DD193D74A7D37796930CF18F164FC54E21FD94EA4F91FD69FD94118FA9E2832F0EEE385111E74DFA7C3F1542ADE38573C741EFF1A88F6D2627F24EA23B468CFF5488D7E958638758800621DEEF0472E450CEF44031128D1C76E5C9591DE4F86DE8B81E832AD34C69107C8109F4CFB8DE3E3B1A7963CFEC3E06FE5072B5C8F1E68DFF384D2FA08BAC1E47C628777815A2C66F2F9F91B59AAD921');
CREATE TABLE streams (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    "offset" INTEGER NOT NULL, function_id INTEGER NOT NULL DEFAULT 0, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key, "offset"),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_events (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_events_history (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, function_id, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid)
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_input (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    inputs TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
);
INSERT INTO "workflow_input" VALUES('18f4884f9a68575b841428951560f095.0','{"namedArgs":{},"positionalArgs":["18f4884f9a68575b841428951560f095",0]}',1798212026000);
INSERT INTO "workflow_input" VALUES('18f488502537491b948e8e2180f934a1.0','{"namedArgs":{},"positionalArgs":["18f488502537491b948e8e2180f934a1",0]}',1798212029000);
INSERT INTO "workflow_input" VALUES('18f4885221e06f6d0c18c8cd483d131b.0','{"namedArgs":{},"positionalArgs":["18f4885221e06f6d0c18c8cd483d131b",0]}',1798212037000);
CREATE TABLE workflow_output (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    output TEXT,
    error TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
);
INSERT INTO "workflow_output" VALUES('18f4884f9a68575b841428951560f095.0','null',NULL,1798212028000);
CREATE TABLE workflow_schedules (
    schedule_id TEXT PRIMARY KEY,
    schedule_name TEXT NOT NULL UNIQUE,
    workflow_name TEXT NOT NULL,
    workflow_class_name TEXT,
    schedule TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'ACTIVE',
    context TEXT NOT NULL
, "last_fired_at" TEXT DEFAULT NULL, "automatic_backfill" BOOLEAN NOT NULL DEFAULT FALSE, "cron_timezone" TEXT DEFAULT NULL, "queue_name" TEXT DEFAULT NULL, "application_name" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL, "queue_partition_key" TEXT DEFAULT NULL);
CREATE TABLE workflow_status (
    workflow_uuid TEXT PRIMARY KEY,
    status TEXT,
    name TEXT,
    authenticated_user TEXT,
    assumed_role TEXT,
    authenticated_roles TEXT,
    request TEXT,
    output TEXT,
    error TEXT,
    executor_id TEXT,
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    application_version TEXT,
    application_id TEXT,
    class_name TEXT DEFAULT NULL,
    config_name TEXT DEFAULT NULL,
    recovery_attempts INTEGER DEFAULT 0,
    queue_name TEXT,
    workflow_timeout_ms INTEGER,
    workflow_deadline_epoch_ms INTEGER,
    inputs TEXT,
    started_at_epoch_ms INTEGER,
    deduplication_id TEXT,
    priority INTEGER NOT NULL DEFAULT 0
, queue_partition_key TEXT, forked_from TEXT, "owner_xid" TEXT DEFAULT NULL, "parent_workflow_id" TEXT DEFAULT NULL, "serialization" TEXT DEFAULT NULL, "delay_until_epoch_ms" BIGINT DEFAULT NULL, "was_forked_from" BOOLEAN NOT NULL DEFAULT FALSE, "rate_limited" BOOLEAN NOT NULL DEFAULT FALSE, "completed_at" BIGINT, "attributes" TEXT, "schedule_name" TEXT, "debounce_deadline_epoch_ms" BIGINT DEFAULT NULL, "is_debounced" BOOLEAN NOT NULL DEFAULT FALSE, "application_name" TEXT DEFAULT NULL, "creator_xid" TEXT DEFAULT NULL, "suspend_key" TEXT DEFAULT NULL, "archive_pending" BOOLEAN DEFAULT NULL, "result_waiter_ids" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL);
INSERT INTO "workflow_status" VALUES('18f4884f9a68575b841428951560f095.0','SUCCESS','run_job',NULL,NULL,NULL,NULL,NULL,NULL,'cd92ec4464658c86',1798212026000,1798212028000,'1',NULL,NULL,NULL,1,'jobs',NULL,NULL,NULL,1798212026000,NULL,1,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,1798212028000,'null',NULL,NULL,0,'pt2check','e929a505-0641-4249-beca-1123b302e7cb',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('18f488502537491b948e8e2180f934a1.0','PENDING','run_job',NULL,NULL,NULL,NULL,NULL,NULL,'cd92ec4464658c86',1798212029000,1798212029000,'1',NULL,NULL,NULL,1,'jobs',NULL,NULL,NULL,1798212029000,NULL,1,NULL,NULL,'f5a5bf5f-c5f9-42d7-aeca-63b30f14e13e',NULL,'portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'pt2check','d5676b8c-9b3b-498e-b778-ce8cab40cecb',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('18f4885221e06f6d0c18c8cd483d131b.0','ENQUEUED','run_job',NULL,NULL,NULL,NULL,NULL,NULL,NULL,1798212037000,1798212037000,'1',NULL,NULL,NULL,0,'jobs',NULL,NULL,NULL,NULL,NULL,1,NULL,NULL,NULL,NULL,'portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'pt2check','3d1ac8d2-7074-4a72-9520-5080e4c64769',NULL,NULL,NULL,NULL,NULL);
CREATE INDEX ix_jobs_model ON jobs (model);
CREATE INDEX ix_jobs_state ON jobs (state);
CREATE INDEX ix_jobs_finished_at ON jobs (finished_at);
CREATE INDEX ix_reports_job_id ON reports (job_id);
CREATE INDEX ix_reports_record_key ON reports (record_key);
CREATE INDEX ix_reports_created_at ON reports (created_at);
CREATE INDEX workflow_status_created_at_index ON workflow_status (created_at);
CREATE INDEX idx_workflow_topic ON notifications (destination_uuid, topic);
CREATE INDEX "idx_workflow_status_delayed" ON "workflow_status" ("delay_until_epoch_ms") WHERE status = 'DELAYED';
CREATE INDEX "idx_workflow_status_forked_from" ON "workflow_status" ("forked_from") WHERE "forked_from" IS NOT NULL;
CREATE INDEX "idx_workflow_status_parent_workflow_id" ON "workflow_status" ("parent_workflow_id") WHERE "parent_workflow_id" IS NOT NULL;
CREATE UNIQUE INDEX "uq_workflow_status_dedup_id" ON "workflow_status" ("queue_name", "deduplication_id") WHERE "deduplication_id" IS NOT NULL;
CREATE INDEX "idx_workflow_status_pending" ON "workflow_status" ("created_at") WHERE "status" = 'PENDING';
CREATE INDEX "idx_workflow_status_failed" ON "workflow_status" ("status", "created_at") WHERE "status" IN ('ERROR', 'CANCELLED', 'MAX_RECOVERY_ATTEMPTS_EXCEEDED');
CREATE INDEX "idx_workflow_status_rate_limited" ON "workflow_status" ("queue_name", "started_at_epoch_ms") WHERE "rate_limited" = TRUE;
CREATE INDEX "idx_workflow_status_completed_at" ON "workflow_status" ("completed_at") WHERE "completed_at" IS NOT NULL;
CREATE INDEX "idx_workflow_status_started_at" ON "workflow_status" ("started_at_epoch_ms") WHERE "started_at_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_workflow_status_schedule_name" ON "workflow_status" ("schedule_name") WHERE "schedule_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_owner_version"
    ON application_versions ("application_name", "version_name")
    WHERE "application_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_unclaimed_version"
    ON application_versions ("version_name")
    WHERE "application_name" IS NULL;
CREATE INDEX idx_workflow_input_retention
    ON workflow_input (retention_timestamp);
CREATE INDEX idx_workflow_output_retention
    ON workflow_output (retention_timestamp);
CREATE INDEX idx_operation_outputs_retention
    ON operation_outputs (retention_timestamp);
CREATE INDEX "idx_workflow_status_in_flight_v2" ON "workflow_status" ("queue_name", "status", "priority", "created_at", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING');
CREATE INDEX "idx_workflow_status_partition_dequeue_v3" ON "workflow_status" ("queue_name", "status", "queue_partition_key", "priority", "created_at", "workflow_uuid", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING') AND "queue_partition_key" IS NOT NULL;
CREATE INDEX "idx_operation_outputs_completed_at_function_name_v2" ON "operation_outputs" ("completed_at_epoch_ms", "function_name", "application_name");
CREATE INDEX "idx_application_versions_timestamp" ON "application_versions" ("version_timestamp" DESC);
CREATE INDEX "idx_application_versions_owner_timestamp" ON "application_versions" ("application_name", "version_timestamp" DESC);
CREATE INDEX "idx_workflow_status_suspended" ON "workflow_status" ("delay_until_epoch_ms") WHERE "status" = 'SUSPENDED';
CREATE INDEX "idx_workflow_status_deadline_v2" ON "workflow_status" ("workflow_deadline_epoch_ms") WHERE "status" IN ('ENQUEUED', 'PENDING', 'DELAYED', 'SUSPENDED') AND "workflow_deadline_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_external_objects_store_created_at" ON "external_objects" ("store_id", "created_at");
CREATE INDEX "idx_workflow_status_archive_pending" ON "workflow_status" ("application_name", "completed_at", "workflow_uuid") WHERE "archive_pending" IS TRUE;
CREATE INDEX "idx_workflow_status_object" ON "workflow_status" ("object_name", "created_at", "application_name") WHERE "object_name" IS NOT NULL;
CREATE INDEX "idx_workflow_status_object_id" ON "workflow_status" ("object_id", "created_at", "application_name") WHERE "object_id" IS NOT NULL;
COMMIT;
