ALTER TABLE "Mixed" ADD "AddedLater" int;
UPDATE "Mixed" SET "AddedLater" = 3;
