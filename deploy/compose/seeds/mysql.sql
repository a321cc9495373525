-- The image has created the user, with every privilege on this database.
GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO 'rowtide'@'%';

CREATE TABLE products (
    id    int AUTO_INCREMENT PRIMARY KEY,
    name  varchar(100) NOT NULL,
    price decimal(10, 2) NOT NULL,
    stock int NOT NULL
);

INSERT INTO products (name, price, stock) VALUES ('Tide table', 4.50, 120), ('Oar', 59.00, 14), ('Compass', 23.75, 31);
