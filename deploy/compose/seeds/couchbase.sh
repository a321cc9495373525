#!/bin/sh
# Sets up a cluster of one node, with a bucket, its documents and a user. It resumes if it was interrupted.
set -eu

call() {
	path=$1
	shift
	curl --fail --silent --show-error --user "Administrator:$ROWTIDE_PASSWORD" "http://couchbase:8091$path" "$@"
}

exists() { call "$1" >/dev/null 2>&1; }

# The server refuses calls for a while after each step.
patiently() {
	for _ in $(seq 90); do
		"$@" && return
		sleep 2
	done
	return 1
}

ensure_cluster() {
	exists /pools/default || couchbase-cli cluster-init --cluster couchbase \
		--cluster-username Administrator --cluster-password "$ROWTIDE_PASSWORD" \
		--services data,index,query --cluster-ramsize 512 --cluster-index-ramsize 256 --index-storage-setting default
}

bucket=/pools/default/buckets/sourcedb

ensure_bucket() {
	exists $bucket || call /pools/default/buckets -d name=sourcedb -d bucketType=couchbase -d ramQuota=256 -d replicaNumber=0
}

ensure_collection() {
	call $bucket/scopes | grep -q '"employees"' || call $bucket/scopes/_default/collections -d name=employees
}

# The user comes last, so that it marks the work as done.
user=/settings/rbac/users/local/rowtide
patiently ensure_cluster
patiently ensure_bucket
if exists $user; then
	exit
fi
patiently ensure_collection

number=0
while read -r document; do
	number=$((number + 1))
	patiently call $bucket/scopes/_default/collections/employees/docs/employee-$number --data-urlencode "value=$document"
done <employees.jsonl

# The Community Edition has no narrower role that may stream a bucket.
patiently call $user -X PUT --data-urlencode "password=$ROWTIDE_PASSWORD" --data-urlencode 'roles=bucket_full_access[sourcedb]'
