package cluster

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/deployer"
	"infergate/test/harness"
)

func TestTheAPIServerMakesPodsOfEveryExample(t *testing.T) {
	s := newSite(t)
	s.needsTestbed()
	server := s.serve(nowhere)
	for _, name := range []string{"s3-key-id", "s3-secret-key"} {
		server.Must(`mutation($name: String!) { setProjectSecret(input: {name: $name, value: "a value"}) { __typename } }`, object{"name": name})
	}
	files, err := filepath.Glob(filepath.Join(harness.Root(), "examples", "*.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	ids, roles := map[string]string{}, map[string][]string{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		example := input(t, "%s", text)
		revision, ok := example["initialRevision"].(object)
		if !ok {
			continue // KServe makes its own pods
		}
		if filepath.Base(file) == "custom.yaml" {
			revision["image"] = object{"reference": "python:3.13"}
		}
		if _, ok := example["components"]; ok {
			example["components"] = withComponents("hermes-router", "cache-indexer")["components"]
		}
		ids[file], roles[file] = server.Create("", example), []string{"AGGREGATE"}
		if revision["prefill"] != nil {
			roles[file] = []string{"PREFILL", "DECODE"}
		}
	}
	for file, id := range ids {
		for _, role := range roles[file] {
			s.until(file+" "+role, func() bool { return len(s.list("pods", id, deployer.LabelRole+"="+role)) > 0 })
		}
	}
}

// The kubelet, and not a model of it, expands the command and mounts the volumes.
func TestAPodGetsWhatWasTypedAndItsFiles(t *testing.T) {
	s := newSiteWithPods(t)
	s.needsTestbed() // the folders are this machine's
	server := s.serve()
	const typed = `a  b $(PORT) $$ $$(PORT) ${HOME} 'q' "d" \n %s ; * 모델 $`
	model, data := t.TempDir(), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(model, "weights"), []byte("weights\n"), 0o644))
	require.NoError(t, os.Mkdir(filepath.Join(data, "site"), 0o755))
	server.Must(`mutation($uri: String!, $value: String!) {
		createVFolder(input: {name: "data", uri: $uri, permission: READ_WRITE}) { __typename }
		setProjectSecret(input: {name: "a secret", value: $value}) { __typename }
	}`, object{"uri": "file://" + data, "value": typed})

	const report = `{
		printf '%s\n' "$1" "$PLAIN" "$HIDDEN"; cat note "$MODEL_PATH/weights"
		touch "$MODEL_PATH/new" 2>/dev/null || echo read-only
		df -k /dev/shm | awk 'END { print $2 }'
	} > report; exec httpd -f -p "$PORT"`
	id := server.Deploy("site", object{"initialRevision": input(t, `
model: %q
image: {reference: %q}
extraMounts: [{vfolderId: data, subPath: site}]
resourceConfig: {resourceOpts: {entries: [{name: shmem, value: 96m}]}}
modelRuntimeConfig:
  extraArgs: [%[3]q]
  environ: {entries: [{name: PLAIN, value: %[3]q}, {name: HIDDEN, secret: a secret}]}
podTemplate: {spec: {containers: [{workingDir: /mnt/data}]}}
modelDefinition:
  models:
    - service:
        preStartActions: [{action: write_file, args: {filename: note, body: [%[3]q]}}]
        startCommand: [sh, -c, %[4]q, sh]
        healthCheck: {command: [sh, -c, 'wget -q -O /dev/null "http://127.0.0.1:$0/report"', "{port}"]}`, model, busybox(), typed, report)})

	want := strings.Repeat(typed+"\n", 4) + "weights\nread-only\n98304\n"
	assert.Equal(t, want, server.Fetch(http.MethodGet, "/d/"+id+"/report", nil).Body)
	assert.FileExists(t, filepath.Join(data, "site", "report"))
}
