// The bridge fetches Terraform modules with go-getter, which brings two clouds' SDKs and a quarter of the build.
// A provider never fetches one.
package getter

import "errors"

var errAbsent = errors.New("the sandbox's AWS provider is built without go-getter")

var Detectors []any

type FolderStorage struct{ StorageDir string }

func (*FolderStorage) Get(_, _ string, _ bool) error    { return errAbsent }
func (*FolderStorage) Dir(string) (string, bool, error) { return "", false, errAbsent }
func Get(_, _ string) error                             { return errAbsent }
func Detect(_, _ string, _ []any) (string, error)       { return "", errAbsent }
func SubdirGlob(_, _ string) (string, error)            { return "", errAbsent }
func SourceDirSubdir(source string) (string, string)    { return source, "" }
