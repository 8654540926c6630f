package workload

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/cluster-api/util/secret"
)

// KubeconfigError is why a cluster's kubeconfig Secret is not used. It quotes nothing from the Secret,
// because it is shown to people who may not read that.
type KubeconfigError struct {
	secret, problem string
}

func (e *KubeconfigError) Error() string {
	return fmt.Sprintf("the kubeconfig in Secret %s %s", e.secret, e.problem)
}

// safeKubeconfig returns the current context of a Secret's kubeconfig, or a *KubeconfigError.
//
// A tenant may have written the Secret. client-go runs the programs that a kubeconfig names, and sends the
// files that it names to the server that it names. It opens them as soon as it validates, so the check
// comes before any call of its that does more than parse.
func safeKubeconfig(s *corev1.Secret) ([]byte, error) {
	config, err := clientcmd.Load(s.Data[secret.KubeconfigDataName])
	if err != nil {
		return nil, &KubeconfigError{s.Name, "cannot be parsed"}
	}
	if clientcmdapi.IsConfigEmpty(config) {
		return nil, &KubeconfigError{s.Name, "is empty; it belongs under the key " + secret.KubeconfigDataName}
	}
	if clientcmdapi.MinifyConfig(config) != nil {
		return nil, &KubeconfigError{s.Name, "lacks a current-context, or the cluster or user of that"}
	}
	if field, embedded := localReference(config); field != "" {
		return nil, &KubeconfigError{s.Name, fmt.Sprintf("has %s, and drydock runs no program and reads no file for a Secret; use %s instead", field, embedded)}
	}
	return clientcmd.Write(*config)
}

// localReference returns a field that leads to a program or file on this machine, and the field to use
// in its place. Both are empty if the kubeconfig stands alone.
func localReference(config *clientcmdapi.Config) (field, embedded string) {
	for _, user := range config.AuthInfos {
		switch {
		case user.Exec != nil:
			return "exec", "token or client-certificate-data"
		case user.AuthProvider != nil:
			return "auth-provider", "token or client-certificate-data"
		case user.TokenFile != "":
			return "tokenFile", "token"
		case user.ClientCertificate != "":
			return "client-certificate", "client-certificate-data"
		case user.ClientKey != "":
			return "client-key", "client-key-data"
		}
	}
	for _, cluster := range config.Clusters {
		if cluster.CertificateAuthority != "" {
			return "certificate-authority", "certificate-authority-data"
		}
	}
	return "", ""
}
