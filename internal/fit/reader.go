package fit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	gguf "github.com/gpustack/gguf-parser-go"
	"github.com/tidwall/gjson"
	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/util/cache"

	"infergate/internal/config"
	"infergate/internal/spec"
)

const (
	// A reading that outlasts its plan goes on for readTimeout, so that the next plan has it, for cachedFor.
	readTimeout  = 30 * time.Second
	cachedFor    = 10 * time.Minute
	mostCached   = 1000
	mostReadings = 8
	// mostJSONBytes holds any config.json, and the beginning of an index, which has the total size.
	mostJSONBytes   = 1 << 20
	mostHeaderBytes = 32 << 20
	indexFile       = "model.safetensors.index.json"
)

// Source is where a model is. Version and Token are for the Hub.
type Source struct {
	spec.Address
	Version, Token string
}

// Reader reads models' descriptions from this machine's disk and from the Hub. It never reads their weights.
type Reader struct {
	hub      string
	cached   *cache.LRUExpireCache
	reading  singleflight.Group
	readings chan struct{}
}

// NewReader takes the setting hub-url.
func NewReader(hub string) *Reader {
	return &Reader{hub: hub, cached: cache.NewLRUExpireCache(mostCached), readings: make(chan struct{}, mostReadings)}
}

// Read returns when ctx ends, at the latest.
func (r *Reader) Read(ctx context.Context, source Source) (Model, error) {
	if source.Scheme != spec.SchemeFile && (source.Scheme != spec.SchemeHub || r.hub == config.HubOff || r.hub == "") {
		return Model{}, errors.New("it is out of the server's reach")
	}
	if model, ok := r.cached.Get(source); ok {
		return model.(Model), nil
	}
	select {
	case result := <-r.reading.DoChan(fmt.Sprintf("%q", source), func() (any, error) { return r.read(source) }):
		return result.Val.(Model), result.Err
	case <-ctx.Done():
		return Model{}, ctx.Err()
	}
}

func (r *Reader) read(source Source) (model Model, err error) {
	select {
	case r.readings <- struct{}{}:
		defer func() { <-r.readings }()
	default:
		return model, errors.New("too many descriptions are being read")
	}
	defer func() {
		if cause := recover(); cause != nil { // the GGUF parser panics on a value of a type that it does not expect
			err = fmt.Errorf("its header is not valid: %v", cause)
		}
	}()
	if source.Scheme == spec.SchemeFile {
		return readFiles(source.Path)
	}
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	if model, err = (repository{r.hub, source}).read(ctx); err == nil {
		r.cached.Add(source, model, cachedFor)
	}
	return model, err
}

func headerOnly(more ...gguf.GGUFReadOption) []gguf.GGUFReadOption {
	return append(more, gguf.SkipLargeMetadata(), gguf.UseMetadataReadBudget(mostHeaderBytes))
}

// pickGGUF returns the first shard of the file with a quantisation, or else of the usual one, or of any.
func pickGGUF(names []string, quant string) string {
	names = slices.DeleteFunc(slices.Sorted(slices.Values(names)), func(name string) bool {
		return !strings.EqualFold(path.Ext(name), ".gguf") || strings.Contains(name, "mmproj")
	})
	i := slices.IndexFunc(names, func(name string) bool {
		return strings.Contains(strings.ToUpper(name), strings.ToUpper(cmp.Or(quant, "Q4_K_M")))
	})
	if i >= 0 {
		return names[i]
	} else if quant != "" {
		return ""
	}
	return cmp.Or(names...)
}

func readFiles(name string) (Model, error) {
	entries, err := os.ReadDir(name)
	if err != nil { // it is one file, or missing
		file, err := gguf.ParseGGUFFile(name, headerOnly()...)
		if err != nil {
			return Model{}, err
		}
		return describeGGUF(file)
	}
	var names []string
	var weights float64
	for _, entry := range entries {
		names = append(names, entry.Name())
		if info, err := os.Stat(filepath.Join(name, entry.Name())); err == nil && path.Ext(entry.Name()) == ".safetensors" {
			weights += float64(info.Size())
		}
	}
	if file := pickGGUF(names, ""); weights == 0 && file != "" {
		return readFiles(filepath.Join(name, file))
	}
	if index, err := os.ReadFile(filepath.Join(name, indexFile)); err == nil { // a folder may hold the weights twice
		weights = cmp.Or(gjson.GetBytes(index, "metadata.total_size").Float(), weights)
	}
	text, err := os.ReadFile(filepath.Join(name, "config.json"))
	if err != nil {
		return Model{}, err
	}
	return describeConfig(text, weights)
}

// repository is a model on a hub.
type repository struct {
	hub string
	Source
}

func (r repository) read(ctx context.Context) (Model, error) {
	if r.GGUF() {
		return r.readGGUF(ctx)
	}
	text, _, err := r.fetch(ctx, http.MethodGet, r.fileURL(r.Path, "config.json"))
	if err != nil {
		return Model{}, err
	}
	index, _, err := r.fetch(ctx, http.MethodGet, r.fileURL(r.Path, indexFile))
	weights := gjson.GetBytes(index, "metadata.total_size").Int()
	if errors.Is(err, fs.ErrNotExist) { // a small model has one file, and no index
		_, weights, err = r.fetch(ctx, http.MethodHead, r.fileURL(r.Path, "model.safetensors"))
	}
	if err != nil {
		return Model{}, err
	}
	return describeConfig(text, float64(weights))
}

func (r repository) readGGUF(ctx context.Context) (Model, error) {
	name := r.Path
	if !strings.EqualFold(path.Ext(name), ".gguf") {
		address, _ := url.JoinPath(r.hub, "api/models", r.Name, "revision", url.PathEscape(r.Version))
		listing, _, err := r.fetch(ctx, http.MethodGet, address)
		var names []string
		for _, file := range gjson.GetBytes(listing, "siblings.#.rfilename").Array() {
			if strings.HasPrefix(file.Str, r.Path) {
				names = append(names, file.Str)
			}
		}
		if name = pickGGUF(names, r.Quant); name == "" {
			return Model{}, cmp.Or(err, errNoModel)
		}
	}
	file, err := gguf.ParseGGUFFileRemote(ctx, r.fileURL(name), headerOnly(gguf.UseBearerAuth(r.Token), gguf.SkipDNSCache(), gguf.SkipCache())...)
	if err != nil {
		return Model{}, err
	}
	return describeGGUF(file)
}

func (r repository) fileURL(elements ...string) string {
	address, _ := url.JoinPath(r.hub, append([]string{r.Name, "resolve", url.PathEscape(r.Version)}, elements...)...)
	return address
}

// fetch returns the beginning of a file, and the length of all of it.
func (r repository) fetch(ctx context.Context, method, address string) (_ []byte, length int64, _ error) {
	req, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return nil, 0, err
	}
	if r.Token != "" {
		req.Header.Set("Authorization", "Bearer "+r.Token)
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, 0, err
	}
	defer res.Body.Close()
	switch res.StatusCode {
	case http.StatusOK:
		data, err := io.ReadAll(io.LimitReader(res.Body, mostJSONBytes))
		return data, res.ContentLength, err
	case http.StatusNotFound:
		return nil, 0, fs.ErrNotExist
	}
	return nil, 0, fmt.Errorf("the hub answered %s", res.Status)
}
