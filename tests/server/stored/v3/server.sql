BEGIN TRANSACTION;
CREATE TABLE accounts (
	owner VARCHAR NOT NULL, 
	folded_name VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	password_hash VARCHAR NOT NULL, 
	role VARCHAR NOT NULL, 
	created_at DOUBLE NOT NULL, 
	PRIMARY KEY (owner), 
	UNIQUE (folded_name)
);
INSERT INTO "accounts" VALUES('f7689046ad699cee','zoe','Zoë','$argon2id$v=19$m=65536,t=3,p=4$xiMDW/r3zzbzSBv2Px36sQ$rIHfl9uDi2YVbqbfmBGixKyonrGEWmvB8Ov7STIb20o','admin',1799179488.7060969);
CREATE TABLE api_keys (
	digest VARCHAR NOT NULL, 
	owner VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	role VARCHAR NOT NULL, 
	per_minute INTEGER NOT NULL, 
	created_at DOUBLE NOT NULL, 
	ends_at DOUBLE, 
	PRIMARY KEY (digest)
);
INSERT INTO "api_keys" VALUES('a98d3753df0c63fe1eac67fa9376654d4a6669da561725fa5bd44ea573404b82','6c06c0a4d1b84ebc','local','admin',0,1799085814.2114809,NULL);
INSERT INTO "api_keys" VALUES('955a4a2c476a51659d5622add887bab37cbc0c178fcd7aff5b1a9e8d62a2c42f','d8fc5b9631aca9af','cms','admin',600,1799085816.1248488,NULL);
INSERT INTO "api_keys" VALUES('8d1bbf2cdf8afea9470f2b8e868938286ba3b0d622d5f1768eca5dc1cc3cb8a7','82b73e9127963b33','local','admin',0,1799179487.9565458,NULL);
CREATE TABLE audit_log (
	number INTEGER NOT NULL, 
	time DOUBLE NOT NULL, 
	actor VARCHAR NOT NULL, 
	action VARCHAR NOT NULL, 
	outcome VARCHAR NOT NULL, 
	subject VARCHAR, 
	request_id VARCHAR, 
	PRIMARY KEY (number)
);
INSERT INTO "audit_log" VALUES(1,1799085816.09197,'user:desk','keys create admin','ok','cms',NULL);
INSERT INTO "audit_log" VALUES(2,1799085819.4233117,'key:cms','sign','ok','bd29340660a603d179ca5be8dfe8044fcd6071e03e90fd7f951edc4cf86bfbc6','b38695b6523a4f01aea13dfa156f90dd');
INSERT INTO "audit_log" VALUES(3,1799179488.3504643,'account:Zoë','use setup link','ok','admin','469f47bafbae4edb897a1e062838a600');
INSERT INTO "audit_log" VALUES(4,1799179491.7099409,'account:Zoë','decide real','ok','a0ecf31ca08043b9aefa18fe7c627850','ef8f134fb8dd4bb8b78def13cc8f03f8');
CREATE TABLE deliveries (
	id VARCHAR NOT NULL, 
	job VARCHAR NOT NULL, 
	webhook VARCHAR NOT NULL, 
	attempts INTEGER NOT NULL, 
	due_at DOUBLE, 
	problem VARCHAR, 
	PRIMARY KEY (id, job)
);
INSERT INTO "deliveries" VALUES('msg_983e16ceaafd7ad4d00f1d2404a07475','2c7d2cf866d147deab829f3603f6ce77','chat',0,1799085820.1747081,NULL);
CREATE TABLE jobs (
	number INTEGER NOT NULL, 
	id VARCHAR NOT NULL, 
	owner VARCHAR NOT NULL, 
	key_name VARCHAR NOT NULL, 
	request_id VARCHAR NOT NULL, 
	spool VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	sha256 VARCHAR NOT NULL, 
	said VARCHAR NOT NULL, 
	state VARCHAR NOT NULL, 
	fraction DOUBLE NOT NULL, 
	created_at DOUBLE NOT NULL, 
	cancelling BOOLEAN NOT NULL, 
	upload_kept BOOLEAN NOT NULL, 
	name VARCHAR, 
	idempotency VARCHAR, 
	finished_at DOUBLE, 
	detectors VARCHAR, 
	withdrawn VARCHAR, 
	outcome VARCHAR, folded_name VARCHAR, concern DOUBLE, runner VARCHAR, quick BOOLEAN DEFAULT 0 NOT NULL, 
	PRIMARY KEY (number), 
	UNIQUE (id)
);
INSERT INTO "jobs" VALUES(1,'3060d003c8374f3ca45a04146f9acbd6','d8fc5b9631aca9af','cms','7cf2794c72f94916873e777a1576aee8','8524bd42b63741ab91ec6b3a6beb5443','check','0436a53cc85783205ee3b283dcd05a3939fad53db1dba6f04d0b4701694e75d3','{"caption": null, "credit": null, "parent": null, "override": null}','done',1.0,1799085816.5011251,0,1,'été.jpg','a7937b64b8caa58f03721bb6bacf5c78cb235febe0e70b1b84cd99541461a08e',1799085819.0595603,'47082f3e27ec1590d8a7dca36a63dfe8406ae2a5e800951f0680a9d9f850f344',NULL,'{"sha256":"0436a53cc85783205ee3b283dcd05a3939fad53db1dba6f04d0b4701694e75d3","detection":{"media_type":"image","model":{"version":"2027.01.04","sha256":"b7b0430a63ddfe1c2e32c420e8cd151096b9f8a1994328a09deec66a85ffdef3"},"score":0.0562,"flagged":false,"manipulation":null,"subject":"a face in this picture","sought":"manipulation","doubt":null,"reasons":["The faces check scored 0.06 over 1 face; above 0.93 counts as fake.","The generated check scored 0.01; above 0.93 counts as fake.","The texture check scored 0.00 over 1 face; above 0.93 counts as fake.","In validation, the checks wrongly flagged 0.3% of 679 genuine pictures of medium quality, as this one is."],"checks":[{"name":"faces","score":0.0562,"threshold":0.9276,"advisory":false,"skipped":null,"error_rate":{"false_alarm_rate":0.003,"genuine_files":667,"miss_rate":0.7507,"fake_files":381},"regions":[{"id":1,"box":{"left":82,"top":58,"width":90,"height":116},"score":0.0562,"second":0.0,"start":0.0,"end":0.0}],"seconds":[]},{"name":"texture","score":0.0001,"threshold":0.9276,"advisory":false,"skipped":null,"error_rate":{"false_alarm_rate":0.0,"genuine_files":384,"miss_rate":0.8421,"fake_files":76},"regions":[{"id":1,"box":{"left":82,"top":58,"width":90,"height":116},"score":0.0001,"second":0.0,"start":0.0,"end":0.0}],"seconds":[]},{"name":"generated","score":0.0105,"threshold":0.9276,"advisory":false,"skipped":null,"error_rate":{"false_alarm_rate":0.0,"genuine_files":660,"miss_rate":0.5065,"fake_files":77},"regions":[],"seconds":[]},{"name":"anomaly","score":null,"threshold":0.99,"advisory":true,"skipped":"It needs moving pictures.","error_rate":null,"regions":[],"seconds":[]}],"coverage":{"width":256,"height":256,"duration":null,"seconds_decoded":null,"frames_sampled":1,"gaps":[]},"quality":"medium","error_rate":{"false_alarm_rate":0.0029,"genuine_files":679,"miss_rate":0.7005,"fake_files":404}},"credentials":{"state":"absent","signer":null,"signed_at":null,"ai_use":"undeclared","ai_use_signed":false,"source_types":[],"problems":[]},"traced":{"sha256":"bd29340660a603d179ca5be8dfe8044fcd6071e03e90fd7f951edc4cf86bfbc6","match":{"box":{"left":0,"top":0,"width":256,"height":256},"shown":1.0,"mirrored":false,"changes":[],"start":null,"end":null,"sound":null}}}',NULL,NULL,NULL,0);
INSERT INTO "jobs" VALUES(2,'b17e2cb1b854496ba37aee1991504552','d8fc5b9631aca9af','cms','b38695b6523a4f01aea13dfa156f90dd','8524bd42b63741ab91ec6b3a6beb5443','sign','bd29340660a603d179ca5be8dfe8044fcd6071e03e90fd7f951edc4cf86bfbc6','{"caption": null, "credit": null, "parent": null, "override": null}','done',1.0,1799085819.3780699,0,1,NULL,'e0a31645c5e2107284fdfd1974bb68308f5ecfa5635944abc2643d76cf5e7489',1799085819.8020613,'47082f3e27ec1590d8a7dca36a63dfe8406ae2a5e800951f0680a9d9f850f344',NULL,'{"media_type":"image","created":false}',NULL,NULL,NULL,0);
INSERT INTO "jobs" VALUES(3,'2c7d2cf866d147deab829f3603f6ce77','d8fc5b9631aca9af','cms','1ced72b21b624b39a9246b578e78551f','8524bd42b63741ab91ec6b3a6beb5443','check','315d429b7714cedb6ad04ac31240145257692630457f3c88253c5beceac76027','{"caption": null, "credit": null, "parent": null, "override": null}','failed',1.0,1799085819.8682065,0,1,NULL,'4b4ad031c7d8f7552ee4317699ea64ce9868fcea3a768668d177c1031fc70ca9',1799085820.1728573,'47082f3e27ec1590d8a7dca36a63dfe8406ae2a5e800951f0680a9d9f850f344',NULL,'{"code":"unsupported_media","message":"The file is a PDF document; export the picture from it first."}',NULL,NULL,NULL,0);
INSERT INTO "jobs" VALUES(4,'a0ecf31ca08043b9aefa18fe7c627850','f7689046ad699cee','account:Zoë','e73697945b694ef7b2fe08e234a34270','c69fcea3753041969cfcb5865ad0466b','check','8f9ee95826a85bc2c42f45d1c99cbebe7b2a94531dd34fe11c02d666efe02fa9','{"caption": null, "credit": null, "parent": null, "override": null}','done',1.0,1799179489.2396631,0,1,'Émeute.png',NULL,1799179491.6434975,'9acbadcdb89fbff6639bdb0757888d0e982e00f4e63af6c7c56dca343122ccec',NULL,'{"sha256":"8f9ee95826a85bc2c42f45d1c99cbebe7b2a94531dd34fe11c02d666efe02fa9","detection":{"media_type":"image","model":{"version":"2027.01.04.3","sha256":"e1ebabf5c203961db6a3b29574f509e0866b740c34b2b84342a45fe0de8c25f2"},"score":null,"flagged":false,"manipulation":null,"subject":"this picture","sought":"generation by AI","doubt":"no face was found.","reasons":["The faces check was skipped. No face was found."],"checks":[{"name":"faces","score":null,"threshold":0.864,"advisory":false,"skipped":"No face was found.","error_rate":{"false_alarm_rate":0.003,"genuine_files":667,"miss_rate":0.706,"fake_files":381},"regions":[],"seconds":[]},{"name":"texture","score":null,"threshold":0.864,"advisory":false,"skipped":"No face was found.","error_rate":{"false_alarm_rate":0.0,"genuine_files":384,"miss_rate":0.9079,"fake_files":76},"regions":[],"seconds":[]},{"name":"generated","score":null,"threshold":0.864,"advisory":false,"skipped":"The picture is too small to judge (under 200 pixels).","error_rate":{"false_alarm_rate":0.0,"genuine_files":660,"miss_rate":0.4416,"fake_files":77},"regions":[],"seconds":[]},{"name":"anomaly","score":null,"threshold":0.99,"advisory":true,"skipped":"No face was found.","error_rate":null,"regions":[],"seconds":[]}],"coverage":{"width":160,"height":120,"duration":null,"seconds_decoded":null,"frames_sampled":1,"gaps":[]},"quality":"medium","error_rate":{"false_alarm_rate":0.0029,"genuine_files":679,"miss_rate":0.6361,"fake_files":404}},"credentials":{"state":"absent","signer":null,"signed_at":null,"ai_use":"undeclared","ai_use_signed":false,"source_types":[],"problems":[]},"traced":{"sha256":"b4826a61ba5e649ecb8586b9d231919408f1815252e4fcbd339253278a144931","match":{"box":{"left":0,"top":0,"width":160,"height":120},"shown":1.0,"mirrored":false,"changes":[],"start":null,"end":null,"sound":null}}}','emeute.png',2.0,NULL,0);
CREATE TABLE reviews (
	number INTEGER NOT NULL, 
	job VARCHAR NOT NULL, 
	reviewer VARCHAR NOT NULL, 
	decision VARCHAR NOT NULL, 
	note VARCHAR NOT NULL, 
	folded_note VARCHAR NOT NULL, 
	kept BOOLEAN NOT NULL, 
	time DOUBLE NOT NULL, 
	PRIMARY KEY (number)
);
INSERT INTO "reviews" VALUES(1,'a0ecf31ca08043b9aefa18fe7c627850','Zoë','real','From our own camera','from our own camera',0,1799179491.7228286);
CREATE TABLE server_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT server_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "server_version" VALUES('3');
CREATE TABLE tickets (
	digest VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	ends_at DOUBLE NOT NULL, 
	owner VARCHAR, 
	role VARCHAR, 
	PRIMARY KEY (digest)
);
CREATE INDEX ix_api_keys_owner ON api_keys (owner);
CREATE INDEX ix_jobs_sha256 ON jobs (sha256);
CREATE INDEX ix_jobs_upload_kept ON jobs (upload_kept);
CREATE INDEX ix_jobs_finished_at ON jobs (finished_at);
CREATE UNIQUE INDEX ix_jobs_idempotency ON jobs (idempotency, owner);
CREATE INDEX ix_jobs_owner ON jobs (owner, number);
CREATE INDEX ix_deliveries_job ON deliveries (job);
CREATE INDEX ix_deliveries_due ON deliveries (webhook, due_at);
CREATE INDEX ix_tickets_owner ON tickets (owner);
CREATE INDEX ix_reviews_job ON reviews (job);
CREATE INDEX ix_jobs_concern ON jobs (owner, concern);
CREATE INDEX ix_jobs_queue ON jobs (state, spool, quick, owner, number);
COMMIT;
