package server

import (
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
)

func loginOf(address Address) Login {
	switch address := address.(type) {
	case postgresAddress:
		return Login{address.config.User, address.config.Password}
	case mysqlAddress:
		return Login{address.config.User, address.config.Passwd}
	default:
		return Login{}
	}
}

func TestURLsNameOneDatabaseInOneWay(t *testing.T) {
	file, _ := filepath.Abs("replica.db")
	for _, c := range []struct {
		url         string
		given, want Login
		name        string
	}{
		{"postgres://me:p%40ss@Host/shop", Login{}, Login{"me", "p@ss"}, "postgres://host:5432/shop"},
		{"postgresql://me:p@s/s@[::1]:6/shop?sslmode=disable", Login{}, Login{"me", "p@s/s"}, "postgres://[::1]:6/shop"},
		{"jdbc:postgresql://a:1,b:2/shop?user=me&password=a%26b", Login{}, Login{"me", "a&b"}, "postgres://a:1/shop"},
		{"jdbc:postgresql:shop?user=me", Login{"you", " x "}, Login{"you", " x "}, "postgres://localhost:5432/shop"},
		{"jdbc:mariadb://host/shop?useSSL=false", Login{"me", "x"}, Login{"me", "x"}, "mysql://host:3306/shop"},
		{"jdbc:sqlite:replica.db", Login{}, Login{}, "sqlite:" + file},
		{"sqlite://" + file, Login{}, Login{}, "sqlite:" + file},
	} {
		address, warnings, err := Parse(c.url, c.given)
		if err != nil || len(warnings) > 0 || address.String() != c.name || loginOf(address) != c.want {
			t.Errorf("%s: got %v, %v, %v and %v", c.url, address, loginOf(address), warnings, err)
		}
	}
}

func TestParametersReachTheDriver(t *testing.T) {
	address, warnings, err := Parse("jdbc:postgresql://host/shop?currentSchema=reports&sslmode=verify-full&odd=1", Login{User: "me"})
	if err != nil {
		t.Fatal(err)
	}
	config := address.(postgresAddress).config
	if config.RuntimeParams["search_path"] != "reports" || config.TLSConfig.InsecureSkipVerify || len(config.Fallbacks) > 0 {
		t.Errorf("got %+v", config)
	}
	if len(warnings) != 1 || !strings.Contains(warnings[0], "odd") {
		t.Errorf("warnings: %v", warnings)
	}
}

func TestMySQLNeverHasLessTLSThanItsURLAsks(t *testing.T) {
	for query, want := range map[string]string{
		"": "optional", "useSSL=false": "none", "useSSL=true": "required", "sslMode=REQUIRED&useSSL=false": "required",
		"sslmode=verify-full": "verified", "sslMode=VERIFY_IDENTITY": "verified",
		"sslMode=VERIFY_CA": "error", "verifyServerCertificate=true": "error", "sslMode=REQUIRE_": "error", "trustStore=a.jks": "error",
	} {
		got := "error"
		if address, _, err := Parse("mysql://me@host/shop?"+query, Login{}); err == nil {
			switch config := address.(mysqlAddress).config; {
			case config.TLS == nil:
				got = "none"
			case config.AllowFallbackToPlaintext:
				got = "optional"
			case config.TLS.InsecureSkipVerify:
				got = "required"
			default:
				got = "verified"
			}
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", query, got, want)
		}
	}
}

func FuzzPasswordIsReadWhenEscapedAndNeverShown(f *testing.F) {
	for _, seed := range []string{"", "@", "?", "/", "%", "#", ":", "1/", "1?a=", "&", ","} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, middle string) {
		password := "hunter" + middle + "hunter"
		for _, scheme := range []string{"postgres", "mysql"} {
			escaped := url.URL{Scheme: scheme, User: url.UserPassword("me", password), Host: "host", Path: "shop"}
			if address, _, err := Parse(escaped.String(), Login{}); err != nil || loginOf(address).Password != password {
				t.Errorf("%s: got %v and %v", &escaped, loginOf(address), err)
			}
			address, warnings, err := Parse(scheme+"://me:"+password+"@host/shop", Login{})
			if shown := fmt.Sprint(address, warnings, err); strings.Contains(shown, "hunter") {
				t.Errorf("%q is shown in %s", password, shown)
			}
		}
	})
}
