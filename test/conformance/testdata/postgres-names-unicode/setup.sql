CREATE TABLE "größe_1" ("1_д.日😀" int PRIMARY KEY);
