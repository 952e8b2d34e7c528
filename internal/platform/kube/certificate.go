package kube

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"infergate/internal/deployer"
)

const (
	certificateLife = 365 * 24 * time.Hour
	renewBefore     = 90 * 24 * time.Hour
)

// fillCertificate gives a Secret that asks for a certificate the one that it has, or a new one if that is
// missing, broken or near its end. live may be nil.
func fillCertificate(want, live *unstructured.Unstructured, now time.Time) error {
	host := want.GetAnnotations()[deployer.AnnotationCertificate]
	if host == "" || want.GetKind() != secrets.name {
		return nil
	}
	cert, key := secretValue(live, corev1.TLSCertKey), secretValue(live, corev1.TLSPrivateKeyKey)
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil || pair.Leaf.VerifyHostname(host) != nil || pair.Leaf.NotAfter.Sub(now) < renewBefore {
		if cert, key, err = selfSigned(host, now); err != nil {
			return err
		}
	}
	encode := base64.StdEncoding.EncodeToString
	want.Object["data"] = map[string]any{corev1.TLSCertKey: encode(cert), corev1.TLSPrivateKeyKey: encode(key), "ca.crt": encode(cert)}
	return nil
}

func secretValue(secret *unstructured.Unstructured, key string) []byte {
	if secret == nil {
		return nil
	}
	text, _, _ := unstructured.NestedString(secret.Object, "data", key)
	value, _ := base64.StdEncoding.DecodeString(text)
	return value
}

func selfSigned(host string, now time.Time) (cert, key []byte, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "infergate"},
		DNSNames:              []string{host, host + ".cluster.local"},
		NotBefore:             now.Add(-time.Hour), // clocks differ
		NotAfter:              now.Add(certificateLife),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
	}
	if cert, err = x509.CreateCertificate(rand.Reader, template, template, private.Public(), private); err != nil {
		return nil, nil, err
	}
	if key, err = x509.MarshalPKCS8PrivateKey(private); err != nil {
		return nil, nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), nil
}
