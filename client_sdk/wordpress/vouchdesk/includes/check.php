<?php
// What is known of one attachment.

namespace Vouchdesk;

defined( 'ABSPATH' ) || exit;

final class Check {
	private const FACTS     = '_vouchdesk';
	private const OVERRULED = '_vouchdesk_overruled';
	private const UNSENT    = array(
		'job'      => '',
		'checking' => false,
		'verdict'  => null,
		'status'   => null,
		'sha256'   => null,
		'summary'  => 'It has not been sent yet.',
		'failed'   => false,
		'signed'   => false,
	);

	public int $id;
	public string $path;
	public array $facts;

	/** Null for anything but a picture, clip or recording. */
	public static function of( int $id ): ?self {
		$type = $id > 0 && 'attachment' === get_post_type( $id ) ? get_post_mime_type( $id ) : '';
		return preg_match( '#^(image/(?!svg)|video/|audio/)#', $type ) ? new self( $id ) : null;
	}

	private function __construct( int $id ) {
		$this->id    = $id;
		$this->path  = self::original( $id );
		$this->facts = get_post_meta( $id, self::FACTS, true ) ?: array();
		// A file that has been moved to other storage keeps its verdict. One that was replaced does not.
		$stamp = is_readable( $this->path ) ? filesize( $this->path ) . ' ' . filemtime( $this->path ) : null;
		if ( ! $this->facts || ( $stamp && $stamp !== $this->facts['stamp'] ) ) {
			$this->facts = array( 'stamp' => $stamp, 'round' => 0 ) + self::UNSENT;
		}
	}

	/** Resized and edited copies have lost the upload's credentials and fine detail. */
	private static function original( int $id ): string {
		$attached = (string) get_attached_file( $id );
		$unedited = get_post_meta( $id, '_wp_attachment_backup_sizes', true )['full-orig']['file'] ?? null;
		$name     = wp_get_attachment_metadata( $id )['original_image'] ?? $unedited;
		return $name ? path_join( dirname( $attached ), $name ) : $attached;
	}

	/** A verdict stands until a new one comes. `$resend` gets one if its job is gone. */
	public function refresh( float $wait = 0, bool $resend = true ): void {
		$sent = $this->facts['job'];
		$job  = $sent ? array( 'id' => $sent ) : submit( $this->path, 'check', $this->ticket() );
		if ( ! is_wp_error( $job ) ) {
			$this->facts['job'] = (string) ( $job['id'] ?? '' );
			$job                = call( 'GET', sprintf( '/v1/jobs/%s?wait=%.1F', rawurlencode( $this->facts['job'] ), $wait ), $wait );
		}
		if ( $resend && $sent && is_wp_error( $job ) && 'not_found' === $job->get_error_code() ) {
			// Its job has expired, and a withdrawal since would go unseen.
			$this->start_over();
			$this->refresh( $wait );
			return;
		}
		if ( is_wp_error( $job ) ) {
			$found = array(
				'summary' => $job->get_error_message(),
				'failed'  => in_array( $job->get_error_code(), array( 'too_large', 'unreadable' ), true ),
			);
		} else {
			$found = array_intersect_key( $job, array_flip( array( 'verdict', 'status', 'sha256' ) ) ) + array(
				'summary'  => $job['summary'] ?? $job['error']['message'] ?? '',
				'checking' => in_array( $job['state'] ?? '', array( 'queued', 'running' ), true ),
				'failed'   => in_array( $job['state'] ?? '', array( 'failed', 'cancelled' ), true ),
			);
		}
		$found += array( 'checking' => false );
		$this->save( isset( $found['verdict'] ) || ! $this->facts['verdict'] ? $found : array( 'checking' => $found['checking'] ) );
	}

	/** The old verdict stands until a new one comes. */
	public function start_over(): void {
		$this->save( array( 'job' => '', 'round' => $this->facts['round'] + 1 ) );
	}

	/** False if the server did not take it. */
	public function sign(): bool {
		if ( ! $this->facts['signed'] && ! is_wp_error( submit( $this->path, 'sign', $this->ticket() . '-sign' ) ) ) {
			$this->save( array( 'signed' => true ) );
		}
		return $this->facts['signed'];
	}

	public function is_awaited(): bool {
		return $this->facts['checking'] || ! ( $this->facts['verdict'] || $this->facts['failed'] );
	}

	public function is_flagged(): bool {
		return 'likely_fake' === $this->facts['verdict']
			|| $this->change()
			|| ( 'inconclusive' === $this->facts['verdict'] && setting( 'hold_inconclusive' ) );
	}

	public function holds(): bool {
		$waiting = ! $this->facts['verdict'] && ( $this->facts['checking'] || 'publish' !== setting( 'when_unchecked' ) );
		return is_set_up() && ( $waiting || $this->is_flagged() ) && ! $this->overruling();
	}

	/** An overruling covers what the editor saw, and no other file or later verdict. */
	public function finding(): string {
		return $this->facts['verdict'] ? "{$this->facts['sha256']} {$this->facts['verdict']}{$this->change()}" : "{$this->facts['stamp']} unchecked";
	}

	/** Earlier overrulings stay on record. */
	public function overrule( string $note ): void {
		$entry = array( 'finding' => $this->finding(), 'by' => wp_get_current_user()->user_login, 'at' => gmdate( 'c' ), 'note' => $note );
		add_post_meta( $this->id, self::OVERRULED, wp_slash( $entry ) );
		do_action( 'vouchdesk_overruled', $this->id, $entry );
	}

	public function overruling(): ?array {
		$entries = wp_list_filter( get_post_meta( $this->id, self::OVERRULED ), array( 'finding' => $this->finding() ) );
		return end( $entries ) ?: null;
	}

	public function label(): string {
		$words = $this->facts['verdict'] ?? ( $this->facts['checking'] ? 'being checked' : 'unchecked' );
		return ucfirst( strtr( $words, '_', ' ' ) ) . $this->change() . ( $this->overruling() ? ', overruled' : '' );
	}

	public function sentence(): string {
		return sprintf( '%s: %s. %s', wp_basename( $this->path ), $this->label(), $this->facts['summary'] );
	}

	private function change(): string {
		return in_array( $this->facts['status'], array( 'altered', 'revoked' ), true ) ? ", {$this->facts['status']}" : '';
	}

	/** The same for every try at one check, so that two requests at once make one job. */
	private function ticket(): string {
		return md5( implode( ' ', array( get_option( 'siteurl' ), $this->id, $this->facts['stamp'], $this->facts['round'] ) ) );
	}

	private function save( array $changes ): void {
		$this->facts = $changes + $this->facts;
		update_post_meta( $this->id, self::FACTS, wp_slash( $this->facts ) );
	}
}
