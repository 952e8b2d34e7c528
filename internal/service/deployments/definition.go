package deployments

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"reflect"
	"slices"

	"infergate/internal/definition"
	"infergate/internal/deployer"
	"infergate/internal/fault"
	"infergate/internal/share"
	"infergate/internal/spec"
)

const definitionPath fault.Path = "modelMountConfig.definitionPath"

// definitionFiles holds the model definition files that one change has read. A folder may be on a mount that hangs,
// so a draft, which has a connection to the database or even the write lock, only looks them up.
type definitionFiles struct {
	read []definitionFile
	// missed is a file that a draft needed, and did not find here.
	missed *definitionFile
}

// definitionFile is what readDefinition was asked, and what it returned.
type definitionFile struct {
	model string
	named *string

	layer    spec.Definition
	warnings []string
	err      error
}

// errFileNotRead means that a draft has to be made again, after readMissed.
var errFileNotRead = errors.New("the model's definition file has not been read yet")

// layerOf returns the layer of a revision's model definition file, which is empty if there is none.
func (f *definitionFiles) layerOf(revision spec.Revision, folders map[string]deployer.Folder) (_ spec.Definition, warnings []string, _ error) {
	file := definitionFile{named: revision.ModelMount.DefinitionPath}
	assign(&file.model, revision.Model)
	if id := revision.ModelMount.FolderID; id != nil {
		file.model = folders[*id].URI
	}
	for _, known := range f.read {
		if known.model == file.model && reflect.DeepEqual(known.named, file.named) {
			return known.layer, known.warnings, known.err
		}
	}
	if address, err := spec.ParseAddress(file.model); err != nil || address.Scheme != spec.SchemeFile {
		return readDefinition(file.model, file.named) // which opens nothing
	}
	f.missed = &file
	return spec.Definition{}, nil, errFileNotRead
}

// fileReads bounds the reads that hang, each of which holds a thread until its mount comes back.
var fileReads = share.Turns{PerProject: 64, PerCredential: 48}

// readMissed reads the file that a draft missed. It gives up when ctx ends, though the read itself cannot.
func (f *definitionFiles) readMissed(ctx context.Context) error {
	owner, _ := share.OwnerOf(ctx)
	endTurn, err := fileReads.Wait(ctx, owner)
	if err != nil {
		return err
	}
	file, done := *f.missed, make(chan struct{})
	go func() {
		defer endTurn()
		defer close(done)
		file.layer, file.warnings, file.err = readDefinition(file.model, file.named)
	}()
	select {
	case <-done:
		f.read, f.missed = append(f.read, file), nil
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// readDefinition reads the named file in the folder at a model's address, or else one with a usual name.
func readDefinition(model string, named *string) (_ spec.Definition, warnings []string, _ error) {
	var root *os.Root
	address, err := spec.ParseAddress(model)
	if err == nil && address.Scheme == spec.SchemeFile {
		// Nothing opened through a root is outside it, whatever links and dots say.
		if root, err = os.OpenRoot(address.Path); err == nil {
			defer root.Close()
		}
	}
	switch {
	case root == nil && named == nil:
		return spec.Definition{}, nil, nil
	case root == nil:
		return spec.Definition{}, nil, fault.At(fault.BadInput, definitionPath,
			"needs a model in a file:// folder that the server can read; give the file's content as modelDefinition instead")
	case named != nil:
		return parseFile(root, *named)
	}
	for _, name := range definition.FileNames {
		if _, err := root.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
			return parseFile(root, name)
		}
	}
	return spec.Definition{}, nil, nil
}

func parseFile(root *os.Root, name string) (_ spec.Definition, warnings []string, _ error) {
	data, problem := readFile(root, name)
	if problem != "" {
		return spec.Definition{}, nil, fault.At(fault.BadInput, definitionPath, "is %q, which %s", name, problem)
	}
	// definitionPath can name any file of the folder, also one with secrets that a MEMBER has no other way to read.
	parse := definition.ParseUnquoted
	if slices.Contains(definition.FileNames, name) {
		parse = definition.Parse
	}
	parsed, warnings, err := parse(data)
	if e, ok := errors.AsType[*fault.Error](fault.Under(definitionPath, err)); ok {
		for i := range e.Fields {
			e.Fields[i].Message = name + ", " + e.Fields[i].Message
		}
		return parsed, nil, e
	}
	for i, warning := range warnings {
		warnings[i] = name + ", " + warning
	}
	return parsed, warnings, err
}

// readFile returns a file's content, or else what is wrong with it, in words that show none of the server's paths.
func readFile(root *os.Root, name string) (data []byte, problem string) {
	// Opening a pipe would wait for ever.
	info, err := root.Stat(name)
	if err == nil && !info.Mode().IsRegular() {
		return nil, "is not a file; name the definition file itself"
	}
	var file *os.File
	if err == nil {
		file, err = root.Open(name)
	}
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, definition.MaxSize+1))
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, "is not in the model's folder; give a path within it"
	case errors.Is(err, fs.ErrPermission):
		return nil, "the server may not read; change the file's permissions"
	case err != nil:
		return nil, "cannot be read within the model's folder; a path or a link must not lead out of it"
	}
	return data, ""
}
