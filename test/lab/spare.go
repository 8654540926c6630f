package lab

import (
	"context"
	"errors"
	"path/filepath"
)

// StartSpareAPIServer starts one more API server, without controllers or CRDs, for a spec that installs
// things for a whole cluster or needs a second management cluster.
func StartSpareAPIServer(ctx context.Context) (api API, stop func() error, err error) {
	const name = "spare"
	h, err := newHost(ctx, "", loopback, []string{"etcd", "kube-apiserver"})
	if err != nil {
		return API{}, nil, err
	}
	if err = h.startAPIServer(ctx, name, name+"-apiserver"); err == nil {
		api, err = loadAPI(filepath.Join(h.dir, name+".kubeconfig"))
	}
	if err != nil {
		return API{}, nil, errors.Join(err, h.stop())
	}
	return api, h.stop, nil
}
