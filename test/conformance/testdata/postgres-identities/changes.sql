UPDATE by_index SET n = 2;
UPDATE by_index SET code = 'b';
DELETE FROM by_index;
UPDATE unique_only SET b = NULL;
DELETE FROM unique_only;
UPDATE wider_index SET tenant = 5;
DELETE FROM wider_index;
