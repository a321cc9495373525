// Package replica tests SQL replicas from outside. It feeds PostgreSQL, MySQL,
// MariaDB and SQLite from a PostgreSQL source, directly and through Kafka, and
// requires each to equal its source in every value.
package replica
