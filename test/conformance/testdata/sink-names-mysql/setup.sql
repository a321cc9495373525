CREATE TABLE "Mixed" ("Id" int PRIMARY KEY, "FullName" text, "Größe" int);
INSERT INTO "Mixed" VALUES (1, 'a', 2);
