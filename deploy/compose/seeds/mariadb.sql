-- The image has created the user, with every privilege on this database.
GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO 'rowtide'@'%';

CREATE TABLE invoices (
    id       int AUTO_INCREMENT PRIMARY KEY,
    order_id int NOT NULL,
    total    decimal(10, 2) NOT NULL,
    status   enum('open', 'paid') NOT NULL DEFAULT 'open'
);

INSERT INTO invoices (order_id, total, status) VALUES (1, 99.99, 'paid'), (2, 42.50, 'open');
