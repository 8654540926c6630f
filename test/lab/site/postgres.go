package site

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"

	"github.com/capi-drydock/drydock/test/lab/tools"
)

const (
	postgresVersion = "18.6"
	// PostgresImage has as much of PostgreSQL as CloudNativePG uses.
	PostgresImage = Registry + "/postgresql:" + postgresVersion
	// CloudNativePGImage has the operator, under the name that its manifest uses.
	CloudNativePGImage = "ghcr.io/cloudnative-pg/cloudnative-pg:" + tools.CloudNativePGVersion
	// CloudNativePGManifest is where the kit has the manifest of the operator's release.
	CloudNativePGManifest = "cloudnative-pg.yaml"
)

// AddPostgres adds CloudNativePG and PostgreSQL. The first time, the operator takes minutes to build.
func (k *Kit) AddPostgres(ctx context.Context) error {
	operator, operatorErr := tools.Path(ctx, "cloudnative-pg")
	manifest, manifestErr := tools.CloudNativePGManifest(ctx)
	if err := errors.Join(operatorErr, manifestErr); err != nil {
		return err
	}
	root := imageDir(CloudNativePGImage)
	return errors.Join(
		k.Add(CloudNativePGManifest, manifest),
		k.Add(root+"/manager", operator),
		// It runs no database on a platform for which it has no program here.
		k.Add(root+"/operator/manager_"+runtime.GOARCH, operator),
		k.addPostgresImage(ctx),
	)
}

func (k *Kit) addPostgresImage(ctx context.Context) error {
	bin, condaErr := tools.Conda(ctx, "postgresql="+postgresVersion)
	debian, debianErr := tools.Debian(ctx, debianPackages...)
	if err := errors.Join(condaErr, debianErr); err != nil {
		return err
	}
	root, prefix, passwd := imageDir(PostgresImage), filepath.Dir(bin), filepath.Join(k.Scratch, "passwd")
	errs := []error{
		// initdb wants a shell, and a name for the ID that the operator gives it.
		os.WriteFile(passwd, []byte("postgres:x:26:26::/var/lib/postgresql:/bin/sh\n"), 0o644),
		k.Add(root+"/etc/passwd", passwd),
		k.Add(root+"/bin/sh", debian+"/usr/bin/busybox"),
	}
	for _, program := range []string{"postgres", "initdb", "pg_ctl", "pg_basebackup", "pg_controldata", "pg_isready", "pg_rewind"} {
		errs = append(errs, k.addPrograms(ctx, root, "", filepath.Join(bin, program)))
	}
	// The programs look for these where conda has installed them.
	for _, pattern := range []string{
		"lib/plpgsql.so", "lib/dict_snowball.so", "lib/libpqwalreceiver.so",
		"share/*.*", "share/extension/plpgsql*", "share/timezonesets", "share/tsearch_data", "share/zoneinfo/UTC",
	} {
		files, err := filepath.Glob(filepath.Join(prefix, pattern))
		errs = append(errs, err)
		for _, file := range files {
			errs = append(errs, k.Add(filepath.Join(root, file), file))
		}
	}
	return errors.Join(errs...)
}
