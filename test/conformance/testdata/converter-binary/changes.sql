INSERT INTO raw VALUES (-2, ''), (3, NULL);
INSERT INTO other VALUES (1, 'x');
