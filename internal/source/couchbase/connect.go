package couchbase

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/couchbase/gocbcore/v10"
	"github.com/couchbase/gocbcore/v10/memd"

	"github.com/rowtide/rowtide/internal/source"
)

// connect tries the seeds, and then the addresses of other nodes that are known.
func connect(ctx context.Context, s *Settings, known []string) (_ *cluster, err error) {
	c := &cluster{}
	defer func() {
		if err != nil {
			c.close()
		}
	}()
	seeds := gocbcore.SeedConfig{MemdAddrs: s.addresses(ctx)}
	for _, address := range known {
		if !slices.Contains(seeds.MemdAddrs, address) {
			seeds.MemdAddrs = append(seeds.MemdAddrs, address)
		}
	}
	features := gocbcore.IoConfig{NetworkType: s.network, UseCollections: true}
	polling := gocbcore.ConfigPollerConfig{CccpPollPeriod: mapPollPeriod}
	if c.data, err = gocbcore.CreateAgent(&gocbcore.AgentConfig{
		UserAgent: "rowtide", BucketName: s.Bucket, SeedConfig: seeds, SecurityConfig: s.security(), IoConfig: features,
		ConfigPollerConfig: polling, KVConfig: gocbcore.KVConfig{ConnectionBufferSize: 64 << 10},
	}); err != nil {
		return nil, err
	}
	if err := s.waitUntilReady(ctx, c.data.WaitUntilReady, len(seeds.MemdAddrs)); err != nil {
		return nil, s.explainLogin(err)
	}

	flags := memd.DcpOpenFlagProducer
	if s.Records.NoValue {
		flags |= memd.DcpOpenFlagNoValue
	}
	// The name is unique, since the server drops the earlier holder of one.
	if c.dcp, err = gocbcore.CreateDcpAgent(&gocbcore.DCPAgentConfig{
		UserAgent: "rowtide", BucketName: s.Bucket, SeedConfig: seeds, SecurityConfig: s.security(), IoConfig: features,
		ConfigPollerConfig: polling, EnableCCCPPoller: true, KVConfig: gocbcore.KVConfig{ConnectionBufferSize: 256 << 10},
		// The library would drop, without a word, a document that it cannot decompress.
		CompressionConfig: gocbcore.CompressionConfig{Enabled: s.usesCompressed, DisableDecompression: true},
		DCPConfig:         gocbcore.DCPConfig{BufferSize: s.bufferSize},
	}, "rowtide:"+rand.Text(), flags); err != nil {
		return nil, err
	}
	if err := s.waitUntilReady(ctx, c.dcp.WaitUntilReady, len(seeds.MemdAddrs)); err != nil {
		return nil, s.explain("open a DCP connection", err)
	}
	layout, err := c.dcp.ConfigSnapshot()
	if err != nil {
		return nil, s.explain("read the bucket's layout", err)
	}
	if c.vbuckets, err = layout.NumVbuckets(); err != nil || c.vbuckets == 0 {
		return nil, refuse(BucketProperty, "bucket %s has no vBuckets; name one of the type Couchbase or Ephemeral", s.Bucket)
	}
	c.uuid = layout.BucketUUID()
	return c, nil
}

// addresses gives the seeds their ports. As in Couchbase's own clients, a lone name may be that of SRV records.
func (s *Settings) addresses(ctx context.Context) (addresses []string) {
	service, port := "couchbase", ":11210"
	if s.secure {
		service, port = "couchbases", ":11207"
	}
	if name := s.Seeds[0]; len(s.Seeds) == 1 && strings.Contains(name, ".") && !strings.Contains(name, ":") && net.ParseIP(name) == nil {
		_, records, _ := net.DefaultResolver.LookupSRV(ctx, service, "tcp", name) // Without any, it is a node's name.
		for _, record := range records {
			addresses = append(addresses, net.JoinHostPort(strings.TrimSuffix(record.Target, "."), strconv.Itoa(int(record.Port))))
		}
		if len(addresses) > 0 {
			return addresses
		}
	}
	for _, seed := range s.Seeds {
		if _, _, err := net.SplitHostPort(seed); err != nil {
			seed += port
		}
		addresses = append(addresses, seed)
	}
	return addresses
}

func (s *Settings) security() gocbcore.SecurityConfig {
	security := gocbcore.SecurityConfig{UseTLS: s.secure, Auth: gocbcore.PasswordAuthProvider{Username: s.user, Password: s.password}}
	if s.identity != nil {
		security.Auth = certificateLogin{identity: s.identity}
	}
	if s.authorities != nil {
		security.TLSRootCAProvider = func() *x509.CertPool { return s.authorities }
	}
	return security
}

// certificateLogin has an empty user and password, for which the library skips SASL.
type certificateLogin struct {
	gocbcore.PasswordAuthProvider
	identity *tls.Certificate
}

func (l certificateLogin) Certificate(gocbcore.AuthCertRequest) (*tls.Certificate, error) {
	return l.identity, nil
}

type readiness func(time.Time, gocbcore.WaitUntilReadyOptions, gocbcore.WaitUntilReadyCallback) (gocbcore.PendingOp, error)

// waitUntilReady asks again after a failure that need not be the last word: one seed's among several, or the library's own.
// The library's first request for the layout fails whenever a new connection has brought the layout sooner.
func (s *Settings) waitUntilReady(ctx context.Context, wait readiness, seeds int) error {
	options := gocbcore.WaitUntilReadyOptions{ServiceTypes: []gocbcore.ServiceType{gocbcore.MemdService}}
	for began := time.Now(); ; {
		_, err := await(ctx, s.timeout, func(done func(*gocbcore.WaitUntilReadyResult, error)) (gocbcore.PendingOp, error) {
			return wait(began.Add(s.timeout), options, done)
		})
		if err == nil || seeds == 1 && fromNode(err) || time.Since(began) > loginPatience || source.Sleep(ctx, retryDelay) != nil {
			return err
		}
	}
}
