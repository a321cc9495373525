CREATE TABLE "Mixed" ("Id" int PRIMARY KEY, "Full Name" text, "order" int);
INSERT INTO "Mixed" VALUES (1, 'a', 2);
