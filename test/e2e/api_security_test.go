//go:build integration

package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

const (
	adminPassword = "admin-s3cret"
	viewerToken   = "viewer-s3cret-of-some-length"
	storePassword = "store-s3cret"
)

func newAuthority(t *testing.T) (*servers.Authority, servers.Identity) {
	t.Helper()
	authority, err := servers.NewAuthority(t.TempDir())
	servers.Must(t, err)
	identity, err := authority.Issue("somebody")
	servers.Must(t, err)
	return authority, identity
}

func writeTemporary(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	servers.Must(t, os.WriteFile(path, content, 0o600))
	return path
}

var servingAt = regexp.MustCompile(`msg=serving .*url=(\S+)`)

// serveSecurely starts a worker with no Kafka on an https listener, and returns its URL.
func serveSecurely(t *testing.T, lines ...string) (*servers.Command, string) {
	t.Helper()
	file := writeTemporary(t, []byte("listeners=https://"+servers.Host+":0\n"+strings.Join(lines, "\n")))
	worker := servers.NewCommand(t, "serve", "--log-level", "DEBUG", file)
	servers.Eventually(t, func(context.Context) error {
		if !servingAt.MatchString(worker.Log()) {
			return errors.New("the worker is not serving")
		}
		return nil
	})
	return worker, servingAt.FindStringSubmatch(worker.Log())[1]
}

// A visitor trusts an authority, and may have a certificate and a token.
type visitor struct {
	authority *servers.Authority
	identity  servers.Identity
	token     string
}

// get fails unless the reply's status is 200.
func (v visitor) get(ctx context.Context, url string) error {
	authority, err := os.ReadFile(v.authority.CertificateFile)
	if err != nil {
		return err
	}
	secure := &tls.Config{RootCAs: x509.NewCertPool()}
	secure.RootCAs.AppendCertsFromPEM(authority)
	if v.identity.KeyFile != "" {
		secure.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			pair, err := tls.LoadX509KeyPair(v.identity.CertificateFile, v.identity.KeyFile)
			return &pair, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+v.token)
	response, err := (&http.Transport{TLSClientConfig: secure, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return err
}

func TestCommandsGetInByPasswordOrTokenAndNoLoginIsLogged(t *testing.T) {
	t.Parallel()
	authority, identity := newAuthority(t)
	secret := writeTemporary(t, []byte(adminPassword+"\n"))
	worker, root := serveSecurely(t,
		"listeners.https.ssl.keystore.location="+identity.BundleFile,
		"listeners.https.ssl.truststore.location="+authority.CertificateFile,
		"listeners.https.ssl.client.auth=required",
		"config.providers=directory",
		"config.providers.directory.class=org.apache.kafka.common.config.provider.DirectoryConfigProvider",
		"rowtide.api.admin.ann.password=${directory:"+filepath.Dir(secret)+":file}",
		"rowtide.api.readonly.dashboard.token="+viewerToken)
	as := func(login string) string { return strings.Replace(root, "://", "://"+login+"@", 1) }

	for _, test := range []struct {
		url, token, authorities, want string
		status                        int
	}{
		{as("ann:" + adminPassword), "", authority.CertificateFile, "Connector shop not found", servers.ExitNotFound},
		{root, viewerToken, authority.CertificateFile, "yours is read-only", servers.ExitFailed},
		{root, "", authority.CertificateFile, "a token in $ROWTIDE_TOKEN", servers.ExitFailed},
		{as("ann:wrong-s3cret"), "", authority.CertificateFile, "refused the one that was given", servers.ExitFailed},
		{as("ann:" + adminPassword), "", "", "give its authority in --ca-file", servers.ExitFailed},
	} {
		options := servers.CommandOptions{Environment: []string{"ROWTIDE_TOKEN=" + test.token, "ROWTIDE_CERT_FILE=" + identity.BundleFile}}
		command, err := options.Start(t.Context(), "resync", "shop", "--url", test.url, "--ca-file", test.authorities)
		servers.Must(t, err)
		t.Cleanup(func() { servers.Must(t, command.Close()) })
		output := command.WantExit(t, test.status)
		rig.WantMentions(t, output, test.want)
		wantNoSecret(t, "the command's output", output, "s3cret")
	}
	servers.Must(t, worker.Stop())
	wantNoSecret(t, "the log", worker.Log(), "s3cret", "handshake")
}

// javaStores returns the paths of an identity's key stores, by their type.
func javaStores(t *testing.T, identity servers.Identity) map[string]string {
	t.Helper()
	pair, err := tls.LoadX509KeyPair(identity.CertificateFile, identity.KeyFile)
	servers.Must(t, err)
	modern, err := pkcs12.Modern.Encode(pair.PrivateKey, pair.Leaf, nil, storePassword)
	servers.Must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	servers.Must(t, err)
	entries := keystore.New()
	servers.Must(t, entries.SetPrivateKeyEntry("worker", keystore.PrivateKeyEntry{
		CreationTime: time.Now(), PrivateKey: key, CertificateChain: []keystore.Certificate{{Type: "X509", Content: pair.Leaf.Raw}},
	}, []byte(storePassword)))
	var old strings.Builder
	servers.Must(t, entries.Store(&old, []byte(storePassword)))
	return map[string]string{"PEM": identity.BundleFile, "PKCS12": writeTemporary(t, modern), "JKS": writeTemporary(t, []byte(old.String()))}
}

func TestListenerWithAnyKeyStoreLetsInOnlyItsAuthoritysCertificates(t *testing.T) {
	t.Parallel()
	authority, identity := newAuthority(t)
	_, foreign := newAuthority(t)
	for kind, store := range javaStores(t, identity) {
		_, root := serveSecurely(t, "ssl.keystore.type="+kind, "ssl.keystore.location="+store, "ssl.keystore.password="+storePassword,
			"ssl.truststore.location="+authority.CertificateFile, "ssl.client.auth=required")
		for certificate, admitted := range map[servers.Identity]bool{identity: true, foreign: false, {}: false} {
			err := visitor{authority: authority, identity: certificate}.get(t.Context(), root)
			if (err == nil) != admitted {
				t.Errorf("%s: the certificate %q gave %v", kind, certificate.BundleFile, err)
			}
		}
	}
}

func TestRequiredCertificatesNeedATrustStore(t *testing.T) {
	t.Parallel()
	_, identity := newAuthority(t)
	file := writeTemporary(t, fmt.Appendf(nil, "listeners=https://%s:0\nssl.keystore.location=%s\nssl.client.auth=required",
		servers.Host, identity.BundleFile))
	rig.WantMentions(t, servers.NewCommand(t, "serve", file).WantExit(t, servers.ExitFailed), "ssl.truststore.location must name")
}

func TestSilentClientsLockNobodyOut(t *testing.T) {
	t.Parallel()
	const beyondTheLimit = 600
	authority, identity := newAuthority(t)
	_, root := serveSecurely(t, "ssl.keystore.location="+identity.BundleFile)
	for range beyondTheLimit {
		silent, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(root, "https://"))
		servers.Must(t, err)
		t.Cleanup(func() { _ = silent.Close() })
	}
	err := visitor{authority: authority}.get(t.Context(), root)
	servers.Must(t, err)
}
