package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

const folderFields = ` id name projectId uri permission `

func folderCommand() *cobra.Command {
	apply := command("apply NAME URI", "Give a name to a place that holds a model or other files", cobra.ExactArgs(2), applyFolder,
		withExample("  infergate folder apply llama pvc://models/llama-3.1-8b"))
	apply.Flags().Bool("writable", false, "let replicas write to it")
	return group("folder", "Manage folders that deployments mount",
		apply,
		command("list", "List folders", cobra.NoArgs, listFolders),
		command("delete NAME", "Delete a folder's name, and not its files", cobra.ExactArgs(1), deleteFolder),
	)
}

func applyFolder(ctx context.Context, s *session, args []string) error {
	input := object{"name": args[0], "uri": args[1], "projectId": optional(s.project)}
	if writable, _ := s.cmd.Flags().GetBool("writable"); writable {
		input["permission"] = "READ_WRITE"
	}
	payload, err := s.send(ctx, "applyVFolder", "CreateVFolderInput", input, `vfolder {`+folderFields+`}`)
	if f := payload.Get("vfolder"); err == nil {
		s.printResult(f, "The folder %s is at %s.", f.Get("name"), f.Get("uri"))
	}
	return err
}

// folders returns those of --project, or of all projects.
func (s *session) folders(ctx context.Context) ([]gjson.Result, error) {
	filter, err := s.projectFilter(ctx)
	if err != nil {
		return nil, err
	}
	folders, err := s.list(ctx, `query($after: String) { vfolders(first: 200, after: $after) { nodes {`+folderFields+`}`+pageInfo+`} }`, object{})
	return slices.DeleteFunc(folders, func(f gjson.Result) bool {
		return s.project != "" && f.Get("projectId").Str != child(filter, "projectId")["equals"]
	}), err
}

func listFolders(ctx context.Context, s *session, _ []string) error {
	folders, err := s.folders(ctx)
	if err != nil {
		return err
	}
	projects, err := s.projectNames(ctx)
	if err == nil {
		project := column{"PROJECT", func(f gjson.Result) string { return projects[f.Get("projectId").Str] }}
		s.printRows(folders, "There are no folders.", field("NAME", "name"), project, field("URI", "uri"), field("PERMISSION", "permission"))
	}
	return err
}

func deleteFolder(ctx context.Context, s *session, args []string) error {
	id, err := s.idInProject(ctx, "folder", args[0], s.folders)
	if err != nil {
		return err
	}
	return s.deleteByID(ctx, "deleteVFolder", id, args[0])
}
