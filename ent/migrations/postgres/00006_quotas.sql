-- +goose Up
ALTER TABLE "projects" ADD COLUMN "quota" json NULL;
