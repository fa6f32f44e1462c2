<?php
// Check uploads, and sign and review what is published, from WP-Cron.

namespace Vouchdesk;

defined( 'ABSPATH' ) || exit;

const MOST_TRIES    = 30; // about a day
const MOST_REVIEWED = 100; // which leaves the key's calls for editors
const SHOWN         = '_vouchdesk_media';

function later( string $hook, int $id, int $tries = 0 ): void {
	if ( is_set_up() && $tries < MOST_TRIES && Check::of( $id ) ) {
		wp_schedule_single_event( time() + ( $tries ? min( 10 << $tries, HOUR_IN_SECONDS ) : 0 ), $hook, array( $id, $tries ) );
	}
}

function check_in_background( int $id, int $tries ): void {
	$check = Check::of( $id );
	if ( $check && is_set_up() ) {
		$check->refresh( 5 );
		if ( $check->is_awaited() ) {
			later( 'vouchdesk_check', $id, $tries + 1 );
		}
	}
}

function sign_in_background( int $id, int $tries ): void {
	if ( ! Check::of( $id ) || ! setting( 'sign_on_publish' ) ) {
		return;
	}
	// A signature vouches, so none follows an overruling, not even for a crop.
	$lineage = array_map( array( Check::class, 'of' ), with_sources( array( $id ) ) );
	foreach ( $lineage as $check ) {
		$check->refresh();
		if ( $check->is_flagged() || $check->facts['failed'] ) {
			return;
		}
	}
	if ( array_filter( $lineage, fn( $check ) => $check->is_awaited() ) || ! $lineage[0]->sign() ) {
		later( 'vouchdesk_sign', $id, $tries + 1 );
	}
}

/** A signature may be withdrawn after publishing. */
function review_live_posts(): void {
	$recent = array( array( 'column' => 'post_modified', 'after' => '1 week ago' ) );
	$query  = array( 'post_type' => 'any', 'meta_key' => SHOWN, 'date_query' => $recent, 'orderby' => 'rand', 'numberposts' => MOST_REVIEWED, 'fields' => 'ids' );
	$shown  = array_map( fn( $id ) => get_post_meta( $id, SHOWN, true ), is_set_up() ? get_posts( $query ) : array() );
	$ids    = with_sources( array_values( array_unique( array_merge( ...$shown ) ) ) );
	shuffle( $ids );
	foreach ( array_map( array( Check::class, 'of' ), array_slice( $ids, 0, MOST_REVIEWED ) ) as $check ) {
		if ( $check && $check->facts['verdict'] && $check->facts['job'] ) {
			$check->refresh( 0, false );
		}
	}
}

function schedule_review(): void {
	if ( ! wp_next_scheduled( 'vouchdesk_review' ) ) {
		wp_schedule_event( time() + HOUR_IN_SECONDS, 'hourly', 'vouchdesk_review' );
	}
}

function after_saving( int $post_id ): void {
	$post = get_post( $post_id );
	if ( ! $post || ! is_guarded( $post->post_type ) ) {
		return;
	}
	$ids = media_of( $post );
	// Finding them is too slow for the list of posts to do for every row.
	$ids ? update_post_meta( $post_id, SHOWN, $ids ) : delete_post_meta( $post_id, SHOWN );
	if ( setting( 'sign_on_publish' ) && 'publish' === $post->post_status && 'wp_block' !== $post->post_type ) {
		foreach ( $ids as $id ) {
			later( 'vouchdesk_sign', $id );
		}
	}
}

add_action( 'add_attachment', fn( $id ) => later( 'vouchdesk_check', $id ) );
add_action( 'vouchdesk_check', 'Vouchdesk\check_in_background', 10, 2 );
add_action( 'vouchdesk_sign', 'Vouchdesk\sign_in_background', 10, 2 );
add_action( 'init', 'Vouchdesk\schedule_review' );
add_action( 'vouchdesk_review', 'Vouchdesk\review_live_posts' );
add_action( 'wp_after_insert_post', 'Vouchdesk\after_saving' );
