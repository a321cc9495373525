// Makes the server a replica set of one member, and fills it. A second run changes nothing.
if (!db.hello().setName) {
  rs.initiate({ _id: "rs0", members: [{ _id: 0, host: "mongodb:27017" }] });
}
while (!db.hello().isWritablePrimary) {
  sleep(200);
}

const catalog = db.getSiblingDB("catalog");
if (!catalog.getCollectionNames().includes("reviews")) {
  const lines = require("fs").readFileSync("reviews.jsonl", "utf8").trim().split("\n");
  catalog.reviews.insertMany(lines.map((line) => JSON.parse(line)));
}
