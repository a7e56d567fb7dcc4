package node

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/server/openid"
	"github.com/reprise/reprise/internal/server/peertls"
)

// Security is the settings that protect a node's two ports.
type Security struct {
	ClusterSecretFile                     string
	TLSCertFile, TLSKeyFile               string
	PeerCertFile, PeerKeyFile, PeerCAFile string
	PlainHTTP                             bool
	HostNames, TrustedProxies             []string
}

const howToSecure = `Secure the cluster first:
  reprise secret generate cluster.secret                    # once; copy the file to every node
  reprise server --cluster-secret-file cluster.secret ...   # turns on TLS and tokens
  reprise token create NAME --role admin --cluster-secret-file cluster.secret`

var hostName = regexp.MustCompile(`^(\*\.)?[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*$`)

func validHost(host string) bool { return net.ParseIP(host) != nil || hostName.MatchString(host) }

func (c *Config) checkSecurity() error {
	switch peer := []string{c.PeerCertFile, c.PeerKeyFile, c.PeerCAFile}; {
	case (c.TLSCertFile == "") != (c.TLSKeyFile == ""):
		return errors.New("--tls-cert-file and --tls-key-file go together")
	case slices.Contains(peer, "") && cmp.Or(peer...) != "":
		return errors.New("--peer-cert-file, --peer-key-file and --peer-ca-file go together")
	case c.PlainHTTP && c.TLSCertFile != "":
		return errors.New("give --plain-http or --tls-cert-file, not both")
	}
	for _, host := range c.HostNames {
		if !validHost(host) {
			return fmt.Errorf("--host-name %q must be a DNS name or an IP address, with no port", host)
		}
	}
	if _, err := c.proxyNetworks(); err != nil {
		return err
	}
	if c.AdvertiseURL != "" {
		u, err := url.Parse(c.AdvertiseURL)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || !validHost(u.Hostname()) ||
			!strings.EqualFold(strings.TrimSuffix(c.AdvertiseURL, "/"), u.Scheme+"://"+u.Host) {
			return fmt.Errorf("--advertise-url %q must be like https://host:7420, with no path", c.AdvertiseURL)
		}
	}
	if err := c.checkListener("--http-addr", c.HTTPAddr); err != nil {
		return err
	}
	if c.PlainHTTP && !isLoopback(hostOf(c.HTTPAddr)) {
		return errors.New("--plain-http is for a proxy on this host, so --http-addr must be a loopback address")
	}
	bind := c.raftListenAddr()
	if bind == "" {
		return nil
	}
	if err := c.checkListener("--raft-addr", bind); err != nil {
		return err
	}
	if isEverywhere(hostOf(bind)) && isEverywhere(hostOf(cmp.Or(c.AdvertiseRaft, c.Peers[c.ID]))) {
		return fmt.Errorf("other nodes cannot dial %s; give this node's own host:port in --peers or --advertise-raft", bind)
	}
	return nil
}

func (c *Config) proxyNetworks() (networks []netip.Prefix, err error) {
	for _, text := range c.TrustedProxies {
		network, err := netip.ParsePrefix(text)
		if address, notOne := netip.ParseAddr(text); notOne == nil {
			network, err = address.Prefix(address.BitLen())
		}
		if err != nil {
			return nil, fmt.Errorf("--trusted-proxy %q must be an IP address, or a network such as 10.0.0.0/24", text)
		}
		networks = append(networks, network)
	}
	return networks, nil
}

func (c *Config) checkListener(flag, address string) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return fmt.Errorf("%s %q must be host:port", flag, address)
	}
	if c.ClusterSecretFile == "" && !isLoopback(host) {
		return fmt.Errorf("%s %s is not a loopback address, and whoever reaches it could run commands here. %s", flag, address, howToSecure)
	}
	return nil
}

func hostOf(address string) string {
	host, _, _ := net.SplitHostPort(address)
	return host
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}

func isEverywhere(host string) bool { return host == "" || net.ParseIP(host).IsUnspecified() }

// credentials is what the files of a node's Security hold. Any may be nil.
type credentials struct {
	secret    *peertls.Secret
	peer, api *tls.Config
	provider  *openid.Provider
}

func (c *Config) readCredentials(logger *slog.Logger) (keys credentials, err error) {
	if err := c.CheckSecretsDir(c.ClusterSecretFile, c.TLSKeyFile, c.PeerKeyFile, c.File); err != nil {
		return keys, err
	}
	c.WarnOfOpenKeys(logger, c.ClusterSecretFile, c.TLSKeyFile, c.PeerKeyFile)
	keys.provider, err = openid.New(c.OpenID)
	if err != nil {
		return keys, err
	}
	if c.ClusterSecretFile != "" {
		keys.secret, err = peertls.ReadSecret(c.ClusterSecretFile)
		if err != nil {
			return keys, fmt.Errorf("--cluster-secret-file: %w", err)
		}
	}
	if c.PeerCertFile != "" {
		keys.peer, err = peertls.FromFiles(c.PeerCertFile, c.PeerKeyFile, c.PeerCAFile)
	} else if keys.secret != nil {
		keys.peer, err = keys.secret.Peer()
	}
	if err != nil {
		return keys, err
	}
	if c.TLSCertFile != "" {
		keys.api, err = peertls.APIServerFromFiles(c.TLSCertFile, c.TLSKeyFile, logger)
	} else if keys.secret != nil && !c.PlainHTTP {
		keys.api, err = keys.secret.APIServer(c.certifiedHosts(), logger)
	}
	return keys, err
}

// hosts returns the names of this node that its settings give.
func (c *Config) hosts() []string {
	hosts := append([]string{hostOf(c.HTTPAddr), hostOf(c.AdvertiseRaft), hostOf(c.Peers[c.ID])}, c.HostNames...)
	if u, err := url.Parse(c.AdvertiseURL); err == nil {
		hosts = append(hosts, u.Hostname())
	}
	return slices.DeleteFunc(hosts, isEverywhere)
}

func (c *Config) certifiedHosts() []string {
	hosts := append(c.hosts(), "localhost", "127.0.0.1", "::1")
	if isEverywhere(hostOf(c.HTTPAddr)) {
		name, _ := os.Hostname()
		hosts = append(hosts, name)
		addresses, _ := net.InterfaceAddrs() // without them the names still serve
		for _, address := range addresses {
			if network, ok := address.(*net.IPNet); ok {
				hosts = append(hosts, network.IP.String())
			}
		}
	}
	slices.Sort(hosts)
	return slices.DeleteFunc(slices.Compact(hosts), func(host string) bool { return !validHost(host) })
}

// publicURL returns the URL under which others reach the API, spelt as a browser spells an origin.
func (c *Config) publicURL(listening net.Addr, secure bool) string {
	address := strings.TrimSuffix(c.AdvertiseURL, "/")
	if address == "" {
		host := hostOf(c.HTTPAddr)
		if isEverywhere(host) {
			name, _ := os.Hostname()
			host = cmp.Or(hostOf(c.AdvertiseRaft), hostOf(c.Peers[c.ID]), name, "localhost")
		}
		_, port, _ := net.SplitHostPort(listening.String())
		address = "http://" + net.JoinHostPort(host, port)
		if secure {
			address = "https://" + net.JoinHostPort(host, port)
		}
	}
	address = strings.ToLower(address)
	if strings.HasPrefix(address, "https:") {
		return strings.TrimSuffix(address, ":443")
	}
	return strings.TrimSuffix(address, ":80")
}
